/* The flows of a pair that have the same hops share a path, and are judged together. */
#pragma once

#include "common/paths/flow.h"

struct loss_limit {
    double percent; /* of the probes, in each direction */
    /* Any excess counts. Otherwise loss must also recur, since a host that stalls once can drop a
     * burst of probes. */
    bool is_strict;
};

static const struct loss_limit default_loss_limit = {.percent = 0.1};

struct flow_path {
    struct flow *flows; /* in the sorted list; the first has the checks of the hops */
    size_t count;
    uint64_t sent;
    struct flow_loss outbound;
    bool is_lossy; /* on the way out */
};

/* Puts each pair's flows together, and within those each path's. */
void flows_sort(struct flows *flows);
int flows_pair_order(const struct flow *a, const struct flow *b);
/* Lists the paths of sorted flows. Returns NULL without memory; the caller frees the result. */
struct flow_path *flow_paths_of(const struct flows *flows, struct loss_limit limit, size_t *count);

void flow_loss_add(struct flow_loss *into, const struct flow_loss *from);
bool loss_exceeds(const struct flow_loss *loss, uint64_t sent, struct loss_limit limit);
/* The same for one flow, whose excess must be too great for chance. Flows with the same hops may
 * still take different cables, so good ones must not hide a bad one. */
bool flow_loss_exceeds(const struct flow_loss *loss, uint64_t sent, struct loss_limit limit);
/* Whether so few were lost that the probes cannot have met a fault that loses this share. */
bool loss_rules_out(uint64_t lost, uint64_t sent, double share);

static inline double loss_share(uint64_t lost, uint64_t sent)
{
    return sent ? (double)lost / (double)sent : 0;
}

static inline bool flows_are_of_one_pair(const struct flow *a, const struct flow *b)
{
    return flows_pair_order(a, b) == 0;
}
