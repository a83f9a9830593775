#include "stress/cluster/verdict.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stress/cluster/cluster_loads.h"
#include "stress/cluster/evidence.h"
#include "stress/cluster/port_findings.h"
#include "stress/cluster/presence.h"
#include "stress/cluster/subnets.h"
#include "stress/cluster/switch_counters.h"
#include "stress/cluster/together.h"
#include "stress/plan/judge.h"

__attribute__((format(printf, 5, 6))) static void blame_node(struct cluster_state *cluster,
                                                             size_t rank, enum fault fault,
                                                             const char *port, const char *format,
                                                             ...)
{
    char sentence[VERDICT_REASON_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof(sentence), format, arguments);
    va_end(arguments);
    findings_add(&cluster->findings,
                 &(struct finding){.kind = port ? FINDING_PORT : FINDING_NODE,
                                   .fault = fault,
                                   .fails = true,
                                   .hosts = (const char *const *)&cluster->hosts.names[rank],
                                   .host_count = 1,
                                   .port = port},
                 "%s", sentence);
    verdict_fail(&cluster->verdict, "%s", sentence);
}

/* If no pair ever worked, the one node that may be left had nobody to fail with: it rested in the
 * first round, or dials no peer. That does not make it better than the others. */
static bool blame_all_for_failing(struct cluster_state *cluster)
{
    const struct cluster_node *example = NULL;
    size_t failed = 0, left = 0;
    for (size_t i = 0; i < cluster->matrix.count; i++)
        if (cluster->matrix.pairs[i].tests)
            return false;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        const struct cluster_node *node = &cluster->nodes[rank];
        failed += node->progress.broken_subnets != 0;
        left += !node->progress.broken_subnets && cluster_is_alive(cluster, rank);
        if (!example && node->progress.broken_subnets && node->reasons.count)
            example = node;
    }
    if (!example || failed < 2 || left > 1)
        return false;
    findings_add(&cluster->findings,
                 &(struct finding){.kind = FINDING_FABRIC, .fault = FAULT_FAILED, .fails = true},
                 "the tasks of %zu of the %zu nodes failed before any pair was tested, so no node "
                 "stands out. %s reports: %s",
                 failed, cluster->hosts.count, cluster->hosts.names[example - cluster->nodes],
                 example->reasons.reasons[0]);
    return true;
}

/* A node's port faults are findings already, unless it is of the first release. */
static void blame_failed_nodes(struct cluster_state *cluster)
{
    if (blame_all_for_failing(cluster))
        return;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        const struct cluster_node *node = &cluster->nodes[rank];
        const char *name = cluster->hosts.names[rank];
        if (!node->reasons.count && node->progress.broken_subnets)
            blame_node(cluster, rank, FAULT_FAILED, NULL, "the tasks of %s failed", name);
        else if (node->progress.broken_subnets ||
                 (port_findings_blame_node(node) && !findings_suspect(&node->port_faults, name)))
            blame_node(cluster, rank, FAULT_FAILED, NULL, "%s reports: %s", name,
                       node->reasons.reasons[0]);
    }
}

static void add_own_reasons(struct cluster_state *cluster, uint32_t first, uint32_t end)
{
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        const struct cluster_node *node = &cluster->nodes[rank];
        for (uint32_t i = first; i < end && i < node->reasons.count; i++)
            verdict_fail(&cluster->verdict, "%s reports: %s", cluster->hosts.names[rank],
                         node->reasons.reasons[i]);
    }
}

struct pair_coverage {
    size_t due, tested;
    bool failed; /* a pair did, and left messages unaccounted for */
};

static void add_coverage(const struct cluster_state *cluster, size_t subnet,
                         struct pair_coverage *coverage)
{
    size_t positions[CLUSTER_MAX_NODES], count = cluster_positions(cluster, subnet, positions);
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        if (!cluster_is_working(cluster, subnet, rank))
            positions[rank] = NO_INDEX;
    for (size_t from = 0; from < cluster->hosts.count; from++) {
        for (size_t to = 0; positions[from] != NO_INDEX && to < cluster->hosts.count; to++) {
            if (positions[to] == NO_INDEX ||
                schedule_round_of(cluster->options->cluster.pattern, count, positions[from],
                                  positions[to]) == SCHEDULE_NEVER)
                continue;
            const struct matrix_pair *pair = cluster_pair(cluster, subnet, from, to);
            coverage->due++;
            coverage->tested += pair && (pair->error || pair->of[METRIC_RTT] > 0);
        }
    }
}

static bool is_on_a_subnet(const struct cluster_state *cluster, size_t rank)
{
    for (size_t subnet = 0; subnet < cluster->subnet_count; subnet++)
        if (cluster_is_on_subnet(cluster, subnet, rank))
            return true;
    return false;
}

/* A network manager takes a port's address away with its carrier, so a failed standby port may show
 * only by its absence from a subnet. */
static void judge_absent_ports(struct cluster_state *cluster, size_t subnet)
{
    size_t positions[CLUSTER_MAX_NODES], members = cluster_positions(cluster, subnet, positions),
                                         absent = 0;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        absent += positions[rank] == NO_INDEX && cluster_is_alive(cluster, rank);
    for (size_t rank = 0; members > absent && rank < cluster->hosts.count; rank++) {
        const char *names[MAX_NODE_PORTS];
        if (positions[rank] != NO_INDEX || !cluster_is_alive(cluster, rank) ||
            !subnets_untested(cluster, rank, names))
            continue;
        blame_node(cluster, rank, FAULT_UNTESTED, names[0],
                   "%s has no address on %s, as most nodes do, and its port %s went untested: "
                   "check that port's link and address",
                   cluster->hosts.names[rank], cluster->subnets[subnet].name, names[0]);
    }
}

/* Returns whether every pair that began was also brought to its end. */
static bool judge_coverage(struct cluster_state *cluster, bool lost_contact)
{
    struct pair_coverage coverage = {0};
    for (size_t i = 0; i < cluster->matrix.count; i++)
        coverage.failed |= cluster->matrix.pairs[i].error != NULL;
    for (size_t subnet = 0; subnet < cluster->subnet_count; subnet++)
        add_coverage(cluster, subnet, &coverage);
    for (size_t subnet = 0; cluster->options->cluster.all_ports && subnet < cluster->subnet_count;
         subnet++)
        judge_absent_ports(cluster, subnet);
    if (!cluster->subnet_count)
        verdict_fail(&cluster->verdict, "no two nodes have an RDMA port with an address on one "
                                        "subnet: rds-info --devices shows a node's ports");
    for (size_t rank = 0; cluster->subnet_count && rank < cluster->hosts.count; rank++) {
        if (!cluster_is_alive(cluster, rank) || is_on_a_subnet(cluster, rank))
            continue;
        blame_node(cluster, rank, FAULT_UNTESTED, NULL,
                   "%s was not tested: it has no RDMA port with an address on %s",
                   cluster->hosts.names[rank], cluster->subnets[0].name);
    }
    if (coverage.tested < coverage.due && (!lost_contact || cluster->command.stopping))
        verdict_fail(&cluster->verdict, "only %zu of %zu ordered pairs were tested%s",
                     coverage.tested, coverage.due,
                     cluster->command.stopping ? " before a signal ended the run" : "");
    return !coverage.failed;
}

static size_t list_sides(const struct cluster_state *cluster, struct run_side *sides,
                         struct cluster_totals *sum)
{
    size_t count = 0;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        const struct cluster_node *node = &cluster->nodes[rank];
        sum->complete &= cluster->command.rank_states[rank] == RANK_MISSING ||
                         (node->totalled && node->totals.drained);
        if (!node->totalled)
            continue;
        struct run_side *side = &sides[count++];
        snprintf(side->name, sizeof(side->name), "%s", cluster->hosts.names[rank]);
        side->totals = node->totals;
        side->requests = node->totals.measured_ns > 0;
        for (enum count each = 0; each < COUNTS; each++)
            sum->counts.of[each] += node->totals.counts.of[each];
    }
    return count;
}

/* The totals balance only if nothing was dropped, but each node's limits hold regardless. */
static void judge_totals(struct cluster_state *cluster, struct run_side *sides, size_t count,
                         bool complete)
{
    struct limits limits = cluster->options->plan.limits;
    limits.max_reconnects = PLAN_UNLIMITED;
    judge_faults(&cluster->verdict, sides, count);
    if (complete) {
        judge_run(&cluster->verdict, &limits, sides, count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        sides[i].totals.drained = true;
        if (sides[i].totals.measured_acks)
            judge_run(&cluster->verdict, &limits, &sides[i], 1);
    }
    if (verdict_passed(&cluster->verdict))
        verdict_fail(&cluster->verdict, "not every node accounted for its messages");
}

struct cluster_totals cluster_judge(struct cluster_state *cluster)
{
    struct cluster_totals sum = {.complete = true};
    uint64_t allowed = cluster->options->plan.limits.max_reconnects;
    struct run_side *sides = calloc(cluster->hosts.count, sizeof(*sides));
    if (!sides) {
        verdict_fail(&cluster->verdict, "out of memory for the verdict");
        return (struct cluster_totals){0};
    }
    size_t count = list_sides(cluster, sides, &sum);
    struct reconnects reconnects = judge_reconnects(sides, count);
    sum.reconnects = reconnects.all;
    sum.unrequested_reconnects = reconnects.unrequested;

    /* The list of reasons is short, so what names a node goes first. */
    presence_judge(cluster);
    presence_judge_length(cluster);
    add_own_reasons(cluster, 0, 1);
    blame_failed_nodes(cluster);
    port_findings_add(cluster);
    bool lost_contact = evidence_judge(cluster, reconnects.unrequested > allowed);
    switch_counters_judge(cluster);
    switches_note_gaps(cluster);
    together_judge(cluster);
    cluster_judge_bandwidth(cluster);
    slump_judge(cluster);
    sum.complete &= judge_coverage(cluster, lost_contact);
    if (reconnects.unrequested > allowed)
        verdict_fail(&cluster->verdict,
                     "reconnects that nobody asked for: %" PRIu64 " on one node, above "
                     "--max-reconnects %" PRIu64,
                     reconnects.unrequested, allowed);
    judge_totals(cluster, sides, count, sum.complete);
    add_own_reasons(cluster, 1, VERDICT_MAX_REASONS);
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        cluster->nodes[rank].suspect =
            findings_suspect(&cluster->findings, cluster->hosts.names[rank]);
    free(sides);
    return sum;
}
