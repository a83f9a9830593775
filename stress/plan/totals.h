/* What tasks count, and what one side of a run adds up to. */
#pragma once

#include <stdint.h>

#include "common/output/json_read.h"

enum count {
    COUNT_REQUESTS_SENT,
    COUNT_REQUESTS_RECEIVED,
    COUNT_ACKS_SENT,
    COUNT_ACKS_RECEIVED,
    COUNT_RTT_NS,        /* summed over the acks received */
    COUNT_SENDS_TIMED,   /* how many requests had their sending timed */
    COUNT_SEND_NS,       /* the time that those sends took */
    COUNT_TRANSFERS_IN,  /* READs done here, and the WRITEs that acks have confirmed */
    COUNT_TRANSFERS_OUT, /* WRITEs done here, and the READs that acks have confirmed */
    COUNT_LOST,          /* falls again if the message turns out to be merely late */
    COUNT_DUPLICATED,
    COUNT_REORDERED,
    COUNT_CORRUPT,
    COUNT_STRAYS,       /* messages from an endpoint that is no part of the run */
    COUNT_LINKS,        /* remote tasks whose hello has arrived */
    COUNT_BREAKS,       /* links that ended without a goodbye */
    COUNT_RESET_BREAKS, /* the breaks that are known to come from a reset at either end */
    COUNT_RESETS,       /* links that were reset from this end */
    COUNTS
};

struct counts {
    uint64_t of[COUNTS];
};

struct totals {
    struct counts counts;                /* of the whole run */
    uint64_t measured_ns, measured_acks; /* from the start until requests stopped */
    uint64_t p99_ns;
    uint64_t drained; /* 1 if every message is accounted for */
};

static inline uint64_t counts_faults(const struct counts *counts)
{
    return counts->of[COUNT_LOST] + counts->of[COUNT_DUPLICATED] + counts->of[COUNT_REORDERED] +
           counts->of[COUNT_CORRUPT];
}

/* Grows whenever anything arrives from a remote task. */
static inline uint64_t counts_progress(const struct counts *counts)
{
    return counts->of[COUNT_LINKS] + counts->of[COUNT_REQUESTS_RECEIVED] +
           counts->of[COUNT_ACKS_RECEIVED];
}

/* The name in JSON. */
const char *count_name(enum count count);
/* Answered requests per second, or NAN if the run never began. */
double totals_rate(const struct totals *totals);
/* The totals as members of a control message. The reader returns false, and says why, if one is
 * bad. */
void totals_write(struct json_object *message, const struct totals *totals);
bool totals_read(struct json_object *message, struct totals *totals, struct verdict *why);
