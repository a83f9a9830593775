/* A finding names a part of a cluster and says what is wrong with it. Every tool that judges a
 * fabric reports through this type. docs/reference/json.md lists the members and the words. */
#pragma once

#include <json-c/json_object.h>
#include <stddef.h>
#include <stdio.h>

#include "common/output/verdict.h"

#define FINDINGS_MAX 8192U
#define FINDING_MAX_HOSTS 65536U
#define FINDING_MAX_CANDIDATES 1024U

enum finding_kind {
    FINDING_NODE,
    FINDING_PORT,
    FINDING_PAIR,  /* the path between two hosts, or one of them if it is unknown which */
    FINDING_GROUP, /* sets of hosts that are good inside and bad between */
    FINDING_SWITCH,
    FINDING_LINK,
    FINDING_FABRIC,
    FINDING_KINDS
};

/* A new one needs a word in finding.c, and a row in docs/reference/json.md. */
enum fault {
    FAULT_FAILED,      /* something that has no word of its own */
    FAULT_MISSING,     /* the host never took part */
    FAULT_DIED,        /* it stopped taking part */
    FAULT_CUT_OFF,     /* it could not reach the other hosts of the run */
    FAULT_INTERRUPTED, /* it ended the run early */
    FAULT_UNTESTED,
    FAULT_UNREACHABLE, /* nothing got through, up to the end of the run */
    FAULT_OUTAGE,      /* nothing got through for a while */
    FAULT_MTU,         /* small messages get through, and large ones do not */
    FAULT_LOSSY,
    FAULT_BANDWIDTH,
    FAULT_LATENCY,
    FAULT_RECONNECTS,
    FAULT_BUSY,     /* the delay is in the host, whose tasks wait for a processor */
    FAULT_ERRORS,   /* a port's error counters rose */
    FAULT_DEGRADED, /* a link runs below its width or speed */
    FAULT_DOWN,     /* a port is not active */
    FAULT_DIFFERS,  /* a setting is not that of the other hosts */
    FAULT_SILENT,   /* a switch or an adapter does not answer management queries */
    FAULT_NO_ROUTE, /* a forwarding table sends traffic where it cannot arrive */
    FAULT_NO_MANAGER,
    FAULT_TWO_MASTERS,
    FAULT_MOVED, /* these four: since a baseline */
    FAULT_SLOWED,
    FAULT_ADDED,
    FAULT_REPLACED,
    FAULTS
};

enum direction {
    DIRECTION_NONE, /* both, or not known */
    DIRECTION_SEND,
    DIRECTION_RECEIVE,
};

struct link_end {
    const char *name;
    unsigned port;
};

struct link_ends {
    struct link_end ends[2];
};

/* What does not apply is left 0 or NULL. findings_add copies all that the members point to. */
struct finding {
    enum finding_kind kind;
    enum fault fault;
    bool fails; /* whether it fails the run, or is only worth knowing */
    const char *const *hosts;
    size_t host_count;
    const unsigned *groups; /* the group of each host, counted from 0; a group's hosts adjoin */
    const char *port;       /* "mlx5_1:1" */
    const char *subnet;
    enum direction direction;
    struct link_end ends[2]; /* of a link. A switch has the first, with no port. */
    /* In place of ends: the links that the evidence cannot tell apart. */
    const struct link_ends *candidates;
    size_t candidate_count;
    double first_s, last_s; /* when it was first and last seen, in seconds since 1970 */
    unsigned episodes;      /* in that time, if it was more than one */
    const char *detail;     /* a sentence, which names the part. findings_add sets it. */
};

/* All zeros is an empty list. */
struct findings {
    struct finding *of;
    size_t count;
    size_t omitted; /* those that came when the list was full, or memory had run out */
    bool omitted_fails;
};

const char *finding_kind_name(enum finding_kind kind);
const char *fault_name(enum fault fault);

/* Adds a copy of the finding, with this sentence as its detail. All text is made safe to print. */
void findings_add(struct findings *findings, const struct finding *finding, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Adds those findings for which the list has none of the same part, fault and outcome. */
void findings_merge(struct findings *into, const struct findings *from);
/* Whether the list has one of the same part, fault and outcome. */
bool findings_have(const struct findings *findings, const struct finding *finding);
void findings_free(struct findings *findings);

/* Whether the finding's hosts are suspects: it is of a node or a port, and it fails the run. */
bool finding_names_suspects(const struct finding *finding);
bool findings_suspect(const struct findings *findings, const char *host);
/* Adds the detail of each finding that fails the run as a reason. */
void findings_judge(const struct findings *findings, struct verdict *verdict);

struct json_object *finding_to_json(const struct finding *finding);
/* Adds the member "findings". */
void findings_write(struct json_object *line, const struct findings *findings);
/* Adds the finding in an untrusted object. Returns false if the object is not one. A fault that
 * this version has no word for reads as FAULT_FAILED. */
bool findings_read(struct findings *findings, struct json_object *object);

#define FINDING_TEXT (VERDICT_REASON_TEXT + 64)

/* "port, lossy: " and then the detail. Returns text. */
const char *finding_text(const struct finding *finding, char text[FINDING_TEXT]);
/* The label of a finding's line: "finding" if it fails the run, and otherwise "note". */
const char *finding_label(const struct finding *finding);
/* Counts those that come after the first so many, as in "7 more, which --json lists". Returns text,
 * or NULL if there are none. */
const char *findings_rest_text(const struct findings *findings, size_t shown,
                               char text[FINDING_TEXT]);
/* Prints a labelled line for each of the first few dozen, and counts the rest. */
void findings_print(const struct findings *findings, FILE *to);
