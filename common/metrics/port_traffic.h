/* The bytes and packets that have crossed a port, from the best counters that it has.
 *
 * Those are the standard counters, or else the driver's, as with bnxt_re, irdma or a recent rxe,
 * or else on RoCE the network interface's. */
#pragma once

#include "common/fabric/ports.h"
#include "common/metrics/flow.h"

struct port_traffic {
    const char *source; /* "counters", "hw_counters", "interface", or NULL if it has none */
    /* The two counts of messages hold packets. An absent or saturated one is COUNTER_UNKNOWN. */
    uint64_t counts[FLOWS];
};

/* The port must have been read with its counters. An interface's counters are read by this call. */
struct port_traffic port_traffic_read(const struct port *port);
