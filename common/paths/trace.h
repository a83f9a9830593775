/* Finds the routers on the way of each flow, by packets with the flow's own header and a rising
 * TTL. The number of routers is known beforehand, so no such packet reaches the destination, whose
 * adapter would count it as an error.
 *
 * Routers limit how often they answer: Linux does so once a second for each host, after the first
 * six. So a hop is asked again for as long as any hop at that distance still answers. */
#pragma once

#include "common/base/clock.h"
#include "common/paths/flow.h"
#include "common/paths/hop_socket.h"

#define TRACE_HOP_TIMEOUT_NS (40 * NS_PER_S) /* for all the hops at one distance */

struct trace {
    struct flow *flow; /* it has its hop_count, and gets its hops */
    struct flow_header header;
};

/* The flows' own sockets must be closed, so that their ports are free. A signal ends it early.
 * Returns 0 or -errno; what cannot be found out stays unknown. */
int trace_flows(const struct trace *traces, size_t count);
