/* The findings about a scanned subnet, and which of its parts each is about. */
#pragma once

#include "common/output/finding.h"
#include "common/topology/inventory.h"
#include "info/fabric/thresholds.h"

#define PORT_TEXT (TOPOLOGY_NAME_TEXT + 16)

/* The first finding about a part, or the first that fails. */
struct mark {
    uint32_t place; /* in its list, from 1; 0 if there is none */
    bool fails;
};

struct audit {
    const struct inventory *inventory;
    const struct inventory *baseline; /* NULL without one */
    const struct thresholds *thresholds;
    struct findings findings, notes; /* those that fail, and the others */
    size_t failures;                 /* audit_conclude sets it */
    struct mark *port_marks, *node_marks;
};

/* Sets up an audit whose first three members are set. Returns false without memory. */
bool audit_begin(struct audit *audit);
/* Moves the notes to the end of the findings, and sets the verdict. */
void audit_conclude(struct audit *audit, struct verdict *verdict);
void audit_free(struct audit *audit);
/* After the conclusion: the number of the mark's finding, from 1. */
size_t audit_number(const struct audit *audit, struct mark mark);

/* Adds a finding, and returns the mark for the parts that it is about. */
struct mark audit_add(struct audit *audit, const struct finding *finding, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* A finding of the link at this port, or of the port alone if it has none. The sentence gets the
 * names of the ends in front. The inventory is the audit's, or its baseline. */
struct mark audit_link(struct audit *audit, const struct inventory *inventory, uint32_t port,
                       enum fault fault, bool fails, const char *format, ...)
    __attribute__((format(printf, 6, 7)));
void audit_mark_port(struct audit *audit, uint32_t port, struct mark mark);
void audit_mark_node(struct audit *audit, uint32_t node, struct mark mark);

/* The same port in the baseline. TOPOLOGY_NONE if that lacks it, or there is no baseline. */
uint32_t audit_port_before(const struct audit *audit, uint32_t port);

/* "leaf2 port 5". Returns text. */
const char *port_text(const struct topology *graph, uint32_t port, char text[PORT_TEXT]);
/* "s" unless the count is 1. */
static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* ---- The checks. Those that return false ran out of memory. ---- */

/* Ports that are not active, and the subnet managers. */
void check_states(struct audit *audit);
/* Links below their width or speed. wanted says which links, and NULL means all. */
void check_rates(struct audit *audit, const bool *wanted);
/* Counters past their thresholds, or with a baseline, counters that rose. wanted is as above. */
void check_counters(struct audit *audit, const bool *wanted);
/* Nodes that were not asked everything. wanted is as above. */
void check_skipped(struct audit *audit, const bool *wanted);
bool check_silence(struct audit *audit);
bool check_routes(struct audit *audit);
/* The node that sends the route astray, or TOPOLOGY_NONE if it may arrive. */
uint32_t route_culprit(const struct inventory *inventory, const struct route *route);
/* How a route fails, such as "leaves by leaf2 port 5, which has no link". Returns text. */
const char *route_fault_text(const struct inventory *inventory, const struct route *route,
                             char text[VERDICT_REASON_TEXT]);
/* What has changed since the baseline, other than counters. */
bool check_changes(struct audit *audit);
/* Whether the link at this port is slower than that link of the baseline was. */
void check_slowed(struct audit *audit, uint32_t port, uint32_t old_link);
