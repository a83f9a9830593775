/* The leader's verdict on a cluster run. */
#pragma once

#include "stress/cluster/state.h"

/* What the nodes that sent their totals add up to. */
struct grand_totals {
    struct tally tally;
    uint64_t reconnects, unrequested_reconnects;
    bool complete; /* every message of every node is accounted for */
};

/* Fills in the roll's verdict, and marks its suspects. */
struct grand_totals ruling_make(struct roll *roll);
