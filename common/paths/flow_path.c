#include "common/paths/flow_path.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_PERIODS 3
/* The chances below which a result is not put down to luck. A run has many more flows than faults,
 * so that for a single flow is far smaller. */
#define CHANCE_OF_MISSED_FAULT 1e-3
#define CHANCE_OF_UNLUCKY_FLOW 1e-8

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

int flows_pair_order(const struct flow *a, const struct flow *b)
{
    return compare_numbers(a->subnet, b->subnet)
               ?: compare_numbers(a->from, b->from) ?: compare_numbers(a->to, b->to);
}

static int compare_paths(const struct flow *a, const struct flow *b)
{
    int order = flows_pair_order(a, b)
                    ?: compare_numbers(b->is_traced, a->is_traced)
                    ?: compare_numbers(a->hop_count, b->hop_count);
    for (unsigned i = 0; !order && i < a->hop_count; i++)
        order = memcmp(&a->hops[i].address, &b->hops[i].address, sizeof(struct in6_addr));
    return order;
}

static int compare_flows(const void *first, const void *second)
{
    const struct flow *a = first, *b = second;
    return compare_paths(a, b) ?: compare_numbers(a->source_port, b->source_port);
}

void flows_sort(struct flows *flows)
{
    if (flows->count)
        qsort(flows->of, flows->count, sizeof(*flows->of), compare_flows);
}

/* Chernoff's bound on the chance that probes which are each lost with this probability lose a share
 * that is as far from it as this one, on the same side. */
static double chance_of(uint64_t lost, uint64_t sent, double probability)
{
    double share = loss_share(lost, sent), divergence = 0;
    if (share > 0)
        divergence += share * log(share / probability);
    if (share < 1)
        divergence += (1 - share) * log((1 - share) / (1 - probability));
    return exp(-(double)sent * divergence);
}

bool loss_rules_out(uint64_t lost, uint64_t sent, double share)
{
    return 4 * loss_share(lost, sent) < share &&
           chance_of(lost, sent, share) < CHANCE_OF_MISSED_FAULT;
}

void flow_loss_add(struct flow_loss *into, const struct flow_loss *from)
{
    into->count += from->count;
    into->periods |= from->periods;
}

bool loss_exceeds(const struct flow_loss *loss, uint64_t sent, struct loss_limit limit)
{
    return 100 * (double)loss->count > limit.percent * (double)sent &&
           (limit.is_strict || __builtin_popcountll(loss->periods) >= LEAST_PERIODS);
}

bool flow_loss_exceeds(const struct flow_loss *loss, uint64_t sent, struct loss_limit limit)
{
    return loss_exceeds(loss, sent, limit) &&
           chance_of(loss->count, sent, limit.percent / 100) < CHANCE_OF_UNLUCKY_FLOW;
}

struct flow_path *flow_paths_of(const struct flows *flows, struct loss_limit limit, size_t *count)
{
    struct flow_path *paths = calloc(flows->count + 1, sizeof(*paths));
    *count = 0;
    for (size_t i = 0; paths && i < flows->count; i++) {
        struct flow *flow = &flows->of[i];
        if (!i || compare_paths(flow - 1, flow) != 0)
            paths[(*count)++].flows = flow;
        struct flow_path *path = &paths[*count - 1];
        path->count++;
        path->sent += flow->sent;
        flow_loss_add(&path->outbound, &flow->outbound);
        path->is_lossy |= flow_loss_exceeds(&flow->outbound, flow->sent, limit);
    }
    for (size_t i = 0; i < *count; i++)
        paths[i].is_lossy |= loss_exceeds(&paths[i].outbound, paths[i].sent, limit);
    return paths;
}
