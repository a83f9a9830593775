#include "stress/cluster/slump.h"

#include <math.h>

#include "common/base/number.h"
#include "stress/cluster/subnets.h"

/* Noise does not strike every pair for this long. */
#define LEAST_ROUNDS 5U
#define LEAST_S 10

/* NAN if it is a share of an unknown rate. */
static double limit_of(const struct cluster_state *cluster, size_t rank)
{
    const struct node_port *port = subnets_port(cluster, cluster->command.subnet, rank);
    double gbps = port && port->rate_mbps ? (double)port->rate_mbps / MBPS_PER_GBPS : NAN;
    return bandwidth_limit_for(&cluster->options->plan.limits.min_bandwidth, gbps * BYTES_PER_GBIT);
}

/* The most that a port moved in one direction: 0 if none was measured, and INFINITY if one reached
 * its limit. */
static double best_port(const struct cluster_state *cluster, const struct pair_test *tests,
                        size_t count)
{
    float requested[CLUSTER_MAX_NODES] = {0}, served[CLUSTER_MAX_NODES] = {0};
    double best = 0;
    for (const struct pair_test *test = tests; test && test < tests + count; test++) {
        requested[test->from] += fmaxf(test->bytes_per_s, 0);
        served[test->to] += fmaxf(test->bytes_per_s, 0);
    }
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        double moved = fmaxf(requested[rank], served[rank]);
        if (moved > 0)
            best = fmax(best, moved < limit_of(cluster, rank) ? moved : INFINITY);
    }
    return best;
}

static void add_test(struct slump *slump, const struct pair_test *test)
{
    size_t kept = 0;
    if (!(slump->first_s > 0))
        *slump = (struct slump){
            .first_s = test->first_s, .common_hosts = {test->from, test->to}, .common_count = 2};
    slump->last_s = fmax(slump->last_s, test->last_s);
    for (size_t i = 0; i < slump->common_count; i++)
        if (slump->common_hosts[i] == test->from || slump->common_hosts[i] == test->to)
            slump->common_hosts[kept++] = slump->common_hosts[i];
    slump->common_count = kept;
}

static double length_s(const struct slump *slump)
{
    return slump->last_s - slump->first_s;
}

void slump_add_round(struct cluster_state *cluster, const struct pair_test *tests, size_t count)
{
    struct slumps *slumps = &cluster->subnets[cluster->command.subnet].slumps;
    struct slump *slump = &slumps->current;
    if (!cluster->options->duration_ns || cluster->command.follow_up.kind == ROUND_OF_CHECK ||
        !bandwidth_limit_is_given(&cluster->options->plan.limits.min_bandwidth))
        return;
    double best = best_port(cluster, tests, count);
    if (isinf(best))
        *slump = (struct slump){0};
    if (isinf(best) || !(best > 0))
        return;
    for (const struct pair_test *test = tests; test && test < tests + count; test++)
        if (test->bytes_per_s > 0)
            add_test(slump, test);
    slump->best = fmax(slump->best, best);
    if (++slump->rounds >= LEAST_ROUNDS && (!slump->common_count || cluster->hosts.count == 2) &&
        length_s(slump) >= fmax(LEAST_S, length_s(&slumps->longest)))
        slumps->longest = *slump;
}

/* Whether a finding already says that the fabric, or a part between its hosts, is too slow. */
static bool is_explained(const struct cluster_state *cluster)
{
    const struct findings *findings = &cluster->findings;
    for (const struct finding *each = findings->of; each && each < findings->of + findings->count;
         each++)
        if (each->fails && each->fault == FAULT_BANDWIDTH &&
            (each->kind == FINDING_FABRIC || each->kind == FINDING_GROUP ||
             each->kind == FINDING_LINK || each->kind == FINDING_SWITCH ||
             cluster->hosts.count == 2))
            return true;
    return false;
}

void slump_judge(struct cluster_state *cluster)
{
    char option[BANDWIDTH_TEXT], best[BANDWIDTH_TEXT], length[NUMBER_TEXT];
    struct findings found = {0};
    bandwidth_limit_text(&cluster->options->plan.limits.min_bandwidth, option);
    for (const struct subnet *subnet = cluster->subnets;
         subnet < cluster->subnets + cluster->subnet_count; subnet++) {
        const struct slump *slump = &subnet->slumps.longest;
        if (!slump->rounds || is_explained(cluster))
            continue;
        findings_add(&found,
                     &(struct finding){.kind = FINDING_FABRIC,
                                       .fault = FAULT_BANDWIDTH,
                                       .fails = true,
                                       .subnet = subnet->name,
                                       .first_s = slump->first_s,
                                       .last_s = slump->last_s},
                     "%s is missed: no port%s%s reached it for %s, in which the best moved %s",
                     option, subnet->name[0] ? " on " : "", subnet->name,
                     number_duration_text(llround(length_s(slump)) * NS_PER_S, length),
                     bandwidth_text(slump->best, NAN, best));
    }
    for (size_t i = 0; i < found.count; i++)
        verdict_fail_as(&cluster->verdict, REASON_BANDWIDTH, "%s", found.of[i].detail);
    findings_merge(&cluster->findings, &found);
    findings_free(&found);
}
