/* The totals of a run's ports, subnet by subnet. A live run and --report both work them out here,
 * from the pair matrix. docs/user/cluster.md gives the method. */
#pragma once

#include "common/measure/matrix.h"
#include "stress/plan/bandwidth.h"

#define LOADS_MAX_WRITTEN 16384U /* ports in a line, so that --report can read it */

/* How a pattern loads the ports. */
enum port_use {
    PORTS_ONE_PEER,  /* a port sends to one peer at a time, so a pair has all of it */
    PORTS_ALL_PEERS, /* it sends to all of them at once */
    PORTS_HUB,       /* all pairs share one port, and no other can be filled */
    PORTS_TWO_WAY,   /* this and the next are for two-host runs, which have no matrix */
    PORTS_ONE_WAY,
};

struct subnet_load {
    const char *name; /* empty for the listed addresses */
    size_t subnet;
    struct port_total *ports; /* by node */
};

/* A zeroed struct has no subnets. */
struct loads {
    const struct matrix *matrix;
    enum port_use use;
    double returned_share; /* of a pair's bytes: those that go back to the requester, in WRITEs */
    struct subnet_load *subnets;
    size_t subnet_count, node_count;
    const char *sides[2]; /* of a run between two hosts: their names, if both are known */
};

/* What all ports send together. */
struct grand_total {
    double sent;
    double rate; /* of the ports that sent; NAN if that of any is unknown */
    size_t ports;
};

/* Makes room for ports, which have no host or figure yet. Returns false if memory runs out. */
bool loads_init(struct loads *loads, size_t subnet_count, size_t node_count);
void loads_free(struct loads *loads);
/* Works out the figures of every port from the matrix. Returns false if memory runs out. */
bool loads_measure(struct loads *loads);

struct grand_total loads_total(const struct loads *loads);
/* "1.1 Tb/s (92% of 1.2 Tb/s), sent by 6 ports". Returns NULL if none has sent. */
const char *loads_total_text(const struct loads *loads, char text[PORT_TOTAL_TEXT]);
/* The lesser direction of a port that has both loaded, and otherwise the greater. */
double loads_judged_figure(const struct loads *loads, const struct port_total *port);
/* Adds "ports" to the line, and for a cluster "total_gbps" and "total_percent". */
void loads_write(struct json_object *line, const struct loads *loads);
