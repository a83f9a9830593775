#include "stress/cluster/verdict.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stress/cluster/blame.h"
#include "stress/cluster/subnets.h"
#include "stress/plan/address.h"
#include "stress/plan/judge.h"

#define MAX_NAMED_SINGLY 4U /* of the nodes lost in one way: the rest share a sentence */

static void name_lost(struct roll *roll, enum standing standing, const char *verb)
{
    char others[VERDICT_REASON_TEXT] = "";
    size_t count = 0, length = 0;
    for (size_t rank = 0; rank < roll->hosts.count; rank++) {
        const char *name = roll->hosts.names[rank], *fate = roll->nodes[rank].fate;
        if (roll->order.roster[rank] != (char)standing)
            continue;
        roll->nodes[rank].suspect = true;
        if (++count <= MAX_NAMED_SINGLY)
            verdict_fail(&roll->verdict, "%s %s%s%s", name, verb, fate[0] ? ": " : "", fate);
        else if (length < sizeof(others))
            length += (size_t)snprintf(others + length, sizeof(others) - length, " %s", name);
    }
    if (count > MAX_NAMED_SINGLY)
        verdict_fail(&roll->verdict, "%zu more %s:%s", count - MAX_NAMED_SINGLY, verb, others);
}

/* A node that has lost all the others at once is more likely to be the one that was cut off. */
static void judge_presence(struct roll *roll)
{
    size_t alive = 0, died = 0;
    for (size_t rank = 0; rank < roll->hosts.count; rank++) {
        alive += roll_is_alive(roll, rank);
        died += roll->order.roster[rank] == STANDING_DIED;
    }
    if (alive == 1 && died > 1) {
        roll->nodes[roll->rank].suspect = true;
        verdict_fail(&roll->verdict,
                     "%s lost touch with all the others: if they give a verdict of "
                     "their own, it is this node that was cut off",
                     roll->hosts.names[roll->rank]);
        return;
    }
    name_lost(roll, STANDING_MISSING, "never appeared");
    name_lost(roll, STANDING_DIED, "died");
}

static void add_own_reasons(struct roll *roll, uint32_t first, uint32_t end)
{
    for (size_t rank = 0; rank < roll->hosts.count; rank++) {
        struct node *node = &roll->nodes[rank];
        node->suspect |= node->reasons.count || node->progress.broken_lanes;
        for (uint32_t i = first; i < end && i < node->reasons.count; i++)
            verdict_fail(&roll->verdict, "%s reports: %s", roll->hosts.names[rank],
                         node->reasons.reasons[i]);
        if (!node->reasons.count && node->progress.broken_lanes)
            verdict_fail(&roll->verdict, "the tasks of %s failed", roll->hosts.names[rank]);
    }
}

struct coverage {
    size_t due, tested;
    bool failed; /* a pair did, and left messages unaccounted for */
};

static void add_coverage(const struct roll *roll, size_t lane, struct coverage *coverage)
{
    size_t places[CLUSTER_MAX_NODES], count = roll_places(roll, lane, places);
    for (size_t from = 0; from < roll->hosts.count; from++) {
        for (size_t to = 0; to < roll->hosts.count; to++) {
            const struct pair *pair = roll_pair(roll, lane, from, to);
            coverage->failed |= pair && pair->error;
            if (places[from] == NO_PLACE || places[to] == NO_PLACE ||
                !roll_is_sound(roll, lane, from) || !roll_is_sound(roll, lane, to) ||
                schedule_round_of(roll->options->cluster.pattern, count, places[from],
                                  places[to]) == SCHEDULE_NEVER)
                continue;
            coverage->due++;
            coverage->tested += pair && (pair->error || pair->rtt_us.best > 0);
        }
    }
}

static bool is_on_a_lane(const struct roll *roll, size_t rank)
{
    for (size_t lane = 0; lane < roll->lane_count; lane++)
        if (!address_is_any(&roll->lanes[lane].addresses[rank]))
            return true;
    return false;
}

/* A network manager takes a port's address away with its carrier, so a failed standby port may show
 * only by its absence from a subnet. */
static void judge_absent_ports(struct roll *roll, size_t lane)
{
    size_t places[CLUSTER_MAX_NODES], members = roll_places(roll, lane, places), absent = 0;
    for (size_t rank = 0; rank < roll->hosts.count; rank++)
        absent += places[rank] == NO_PLACE && roll_is_alive(roll, rank);
    for (size_t rank = 0; members > absent && rank < roll->hosts.count; rank++) {
        const char *names[MAX_NODE_PORTS];
        if (places[rank] != NO_PLACE || !roll_is_alive(roll, rank) ||
            !lanes_untested(roll, rank, names))
            continue;
        roll->nodes[rank].suspect = true;
        verdict_fail(&roll->verdict,
                     "%s has no address on %s, as most nodes do, and its port %s went untested: "
                     "check that port's link and address",
                     roll->hosts.names[rank], roll->lanes[lane].name, names[0]);
    }
}

/* Returns whether every pair that began was also brought to its end. */
static bool judge_coverage(struct roll *roll)
{
    struct coverage coverage = {0};
    for (size_t lane = 0; lane < roll->lane_count; lane++)
        add_coverage(roll, lane, &coverage);
    for (size_t lane = 0; roll->options->cluster.all_ports && lane < roll->lane_count; lane++)
        judge_absent_ports(roll, lane);
    if (!roll->lane_count)
        verdict_fail(&roll->verdict, "no two nodes have an RDMA port with an address on one "
                                     "subnet: rds-info --devices shows a node's ports");
    for (size_t rank = 0; roll->lane_count && rank < roll->hosts.count; rank++) {
        if (!roll_is_alive(roll, rank) || is_on_a_lane(roll, rank))
            continue;
        roll->nodes[rank].suspect = true;
        verdict_fail(&roll->verdict, "%s was not tested: it has no RDMA port with an address on %s",
                     roll->hosts.names[rank], roll->lanes[0].name);
    }
    if (coverage.tested < coverage.due)
        verdict_fail(&roll->verdict, "only %zu of %zu ordered pairs were tested%s", coverage.tested,
                     coverage.due, roll->order.stopping ? " before a signal ended the run" : "");
    return !coverage.failed;
}

static size_t list_sides(const struct roll *roll, struct side *sides, struct grand_totals *grand)
{
    size_t count = 0;
    for (size_t rank = 0; rank < roll->hosts.count; rank++) {
        const struct node *node = &roll->nodes[rank];
        grand->complete &= roll->order.roster[rank] == STANDING_MISSING ||
                           (node->totalled && node->totals.drained);
        if (!node->totalled)
            continue;
        struct side *side = &sides[count++];
        snprintf(side->name, sizeof(side->name), "%s", roll->hosts.names[rank]);
        side->totals = node->totals;
        side->requests = node->totals.measured_ns > 0;
        for (enum count each = 0; each < COUNTS; each++)
            grand->tally.of[each] += node->totals.tally.of[each];
    }
    return count;
}

/* The totals balance only if nothing was dropped, but each node's limits hold regardless. */
static void judge_totals(struct roll *roll, struct side *sides, size_t count, bool complete)
{
    struct limits limits = roll->options->plan.limits;
    limits.max_reconnects = PLAN_UNLIMITED;
    judge_faults(&roll->verdict, sides, count);
    if (complete) {
        judge_run(&roll->verdict, &limits, sides, count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        sides[i].totals.drained = true;
        if (sides[i].totals.measured_acks)
            judge_run(&roll->verdict, &limits, &sides[i], 1);
    }
    if (verdict_passed(&roll->verdict))
        verdict_fail(&roll->verdict, "not every node accounted for its messages");
}

struct grand_totals ruling_make(struct roll *roll)
{
    struct grand_totals grand = {.complete = true};
    uint64_t allowed = roll->options->plan.limits.max_reconnects;
    struct side *sides = calloc(roll->hosts.count, sizeof(*sides));
    if (!sides) {
        verdict_fail(&roll->verdict, "out of memory for the verdict");
        return (struct grand_totals){0};
    }
    size_t count = list_sides(roll, sides, &grand);
    struct reconnects reconnects = judge_reconnects(sides, count);
    grand.reconnects = reconnects.all;
    grand.unrequested_reconnects = reconnects.unrequested;

    /* The list of reasons is short, so what names a node goes first. */
    judge_presence(roll);
    add_own_reasons(roll, 0, 1);
    for (size_t lane = 0; lane < roll->lane_count; lane++)
        blame_lane(roll, lane, reconnects.unrequested > allowed);
    grand.complete &= judge_coverage(roll);
    if (reconnects.unrequested > allowed)
        verdict_fail(&roll->verdict,
                     "reconnects that nobody asked for: %" PRIu64 " on one node, above "
                     "--max-reconnects %" PRIu64,
                     reconnects.unrequested, allowed);
    judge_totals(roll, sides, count, grand.complete);
    add_own_reasons(roll, 1, VERDICT_MAX_REASONS);
    free(sides);
    return grand;
}
