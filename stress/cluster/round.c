#include "stress/cluster/round.h"

#include <string.h>

struct round_walk {
    const struct cluster_state *cluster;
    size_t only_rank;
    meeting_visitor *visit;
    void *context;
    size_t count;
    uint16_t ranks[CLUSTER_MAX_NODES]; /* by position */
    bool busy[CLUSTER_MAX_NODES];      /* by rank: it is in some meeting */
};

static void meet(struct round_walk *walk, size_t from, size_t to, bool watch)
{
    const char *states = walk->cluster->command.rank_states;
    /* Ranks may learn of a death at different times, so the watches must not depend on deaths. */
    if (states[from] != RANK_ASIDE && states[to] != RANK_ASIDE)
        walk->busy[from] = walk->busy[to] = true;
    if (states[from] == RANK_OK && states[to] == RANK_OK &&
        (walk->only_rank == NO_INDEX || walk->only_rank == from || walk->only_rank == to))
        walk->visit(walk->context, (struct meeting){from, to, watch});
}

static void meet_both_ways(struct round_walk *walk, size_t a, size_t b)
{
    meet(walk, a, b, false);
    meet(walk, b, a, false);
}

static void walk_pairing(struct round_walk *walk)
{
    for (size_t place = 0; place < walk->count; place++) {
        size_t partner = schedule_partner(walk->cluster->options->cluster.pattern, walk->count,
                                          walk->cluster->command.round, place);
        if (partner != SCHEDULE_NEVER)
            meet(walk, walk->ranks[place], walk->ranks[partner], false);
    }
}

static void walk_pattern(struct round_walk *walk)
{
    enum pattern pattern = walk->cluster->options->cluster.pattern;
    if (pattern_pairs_off(pattern)) {
        walk_pairing(walk);
        return;
    }
    for (size_t a = 0; a < walk->count; a++) {
        if (walk->only_rank != NO_INDEX && walk->only_rank != walk->ranks[a])
            continue;
        for (size_t b = 0; b < walk->count; b++) {
            if (schedule_round_of(pattern, walk->count, a, b) == walk->cluster->command.round)
                meet(walk, walk->ranks[a], walk->ranks[b], false);
            if (walk->only_rank != NO_INDEX &&
                schedule_round_of(pattern, walk->count, b, a) == walk->cluster->command.round)
                meet(walk, walk->ranks[b], walk->ranks[a], false);
        }
    }
    memset(walk->busy, true, walk->cluster->hosts.count);
}

/* Each node meets its neighbours in the list, which are likely to share its switch, and some nodes
 * that are far from it. In a cluster of up to nine, all meet. */
static void walk_check(struct round_walk *walk)
{
    size_t count = walk->count;
    const size_t gaps[] = {1, 2, count < 12 ? 3 : count / 4, count < 12 ? 4 : (count - 1) / 2};
    for (size_t i = 0; i < sizeof(gaps) / sizeof(gaps[0]) && 2 * gaps[i] <= count; i++)
        for (size_t place = 0; place < (2 * gaps[i] == count ? gaps[i] : count); place++)
            meet_both_ways(walk, walk->ranks[place], walk->ranks[(place + gaps[i]) % count]);
}

static void walk_listed(struct round_walk *walk, const struct follow_up_command *follow_up)
{
    for (const struct host_pair *pair = follow_up->pairs;
         pair < follow_up->pairs + follow_up->pair_count; pair++) {
        meet(walk, pair->a, pair->b, false);
        if (!follow_up->one_way)
            meet(walk, pair->b, pair->a, false);
    }
}

/* The idle nodes pair off, and an odd one watches some other node. */
static void walk_watches(struct round_walk *walk)
{
    const char *states = walk->cluster->command.rank_states;
    size_t waiting = NO_INDEX, other = NO_INDEX;
    for (size_t place = 0; place < walk->count; place++) {
        size_t rank = walk->ranks[place];
        if (states[rank] == RANK_ASIDE)
            continue;
        if (walk->busy[rank]) {
            other = rank;
        } else if (waiting == NO_INDEX) {
            waiting = rank;
        } else {
            meet(walk, waiting, rank, true);
            other = rank;
            waiting = NO_INDEX;
        }
    }
    if (waiting != NO_INDEX && other != NO_INDEX)
        meet(walk, waiting, other, true);
}

void round_visit(const struct cluster_state *cluster, size_t subnet, size_t only_rank,
                 meeting_visitor *visit, void *context)
{
    const struct follow_up_command *follow_up = &cluster->command.follow_up;
    struct round_walk walk; /* most of its arrays are never used, so they are not zeroed */
    walk.cluster = cluster;
    walk.only_rank = only_rank;
    walk.visit = visit;
    walk.context = context;
    walk.count = 0;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        walk.busy[rank] = false;
        if (cluster_is_on_subnet(cluster, subnet, rank))
            walk.ranks[walk.count++] = (uint16_t)rank;
    }
    if (follow_up->kind == ROUND_OF_PATTERN)
        walk_pattern(&walk);
    else
        walk_listed(&walk, follow_up);
    if (follow_up->kind == ROUND_OF_CHECK)
        walk_check(&walk);
    else if (follow_up->enabled && cluster->options->duration_ns)
        walk_watches(&walk);
}

struct peer_search {
    size_t own;
    struct round_peer *by_rank;
};

static void note_meeting(void *context, struct meeting meeting)
{
    const struct peer_search *search = context;
    bool sends = meeting.from == search->own;
    struct round_peer *peer = &search->by_rank[sends ? meeting.to : meeting.from];
    if (meeting.watch)
        *(sends ? &peer->watched : &peer->watching) = true;
    else
        *(sends ? &peer->requested : &peer->served) = true;
}

/* Each rank begins with the one after itself, so that not all dial the same one first. */
size_t round_find_peers(const struct cluster_state *cluster, size_t subnet,
                        struct round_peer peers[CLUSTER_MAX_NODES])
{
    struct round_peer by_rank[CLUSTER_MAX_NODES] = {{0}};
    size_t found = 0;
    if (!cluster_is_working(cluster, subnet, cluster->rank))
        return 0;
    round_visit(cluster, subnet, cluster->rank, note_meeting,
                &(struct peer_search){cluster->rank, by_rank});
    for (size_t i = 1; i < cluster->hosts.count; i++) {
        size_t rank = (cluster->rank + i) % cluster->hosts.count;
        const struct round_peer *peer = &by_rank[rank];
        if (peer->requested || peer->served || peer->watched || peer->watching) {
            peers[found] = *peer;
            peers[found++].rank = rank;
        }
    }
    return found;
}
