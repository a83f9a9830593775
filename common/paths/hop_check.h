/* Finds how far along a lossy path the loss begins. The ends alone often cannot tell: between two
 * leaves, every flow that goes up to a spine also comes down from it.
 *
 * Each hop is sent some hundreds of the flow's packets that expire there, and its answers are
 * counted. A router that limits those answers says nothing that way, so it is sent ICMP echoes. */
#pragma once

#include "common/paths/flow_path.h"
#include "common/paths/trace.h"

/* How many of the probes for one hop were answered. */
struct hop_count {
    unsigned sent, answered;
};

struct hop_counts {
    struct hop_count expired, echoes;
};

/* Sets the checks of a flow's hops from their counts. share is what the flow's path lost. */
void hop_checks_from(struct flow *flow, const struct hop_counts counts[FLOW_MAX_HOPS],
                     double share);

/* Probes the hops of a traced flow, and sets their checks. It takes at most 21 s, and ends early at
 * the deadline or a signal. */
void hop_check(const struct trace *trace, double share, int64_t deadline_ns);
