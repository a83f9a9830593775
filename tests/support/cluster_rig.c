#include "tests/support/cluster_rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/clock.h"
#include "stress/cluster/scheduler.h"

#define MAX_WORDS 32

void cluster_rig_open(struct cluster_rig *rig, size_t nodes, const char *arguments)
{
    static char line[512];
    char text[HOSTS_ERROR_TEXT], *words[MAX_WORDS] = {0}, *rest = line;
    int count = 0;
    struct hosts hosts;
    memset(rig, 0, sizeof(*rig));
    snprintf(line, sizeof(line), "rds-stress --rank 0 --transport verbs %s", arguments);
    while ((words[count] = strtok_r(rest, " ", &rest)))
        count++;
    sprintf(text, "n[0-%zu]", nodes - 1);
    if (options_parse(&rig->options, count, words) != OPTIONS_RUN ||
        hosts_parse(text, &hosts, (char[HOSTS_ERROR_TEXT]){0}, HOSTS_ERROR_TEXT) < 0 ||
        !roll_init(&rig->roll, &rig->options, hosts))
        abort();
    rig->options.command = NULL;
    for (size_t rank = 0; rank < nodes; rank++) {
        sprintf(text, "10.0.%zu.%zu", rank / 200, 1 + rank % 200);
        urds_addr_resolve(&rig->roll.nodes[rank].address, text, 0);
    }
}

/* The pairs of each round, as lists through next, so that a round costs no more than its pairs. */
struct rounds {
    uint32_t first[CLUSTER_MAX_NODES], *next;
    size_t lane;
};

static void list_rounds(struct rounds *rounds, const struct roll *roll)
{
    size_t places[CLUSTER_MAX_NODES], count = roll_places(roll, roll->order.lane, places);
    size_t nodes = roll->hosts.count;
    memset(rounds->first, 0, sizeof(rounds->first));
    rounds->lane = roll->order.lane;
    for (uint32_t pair = 1; pair < nodes * nodes; pair++) {
        size_t from = places[pair / nodes], to = places[pair % nodes];
        size_t round = from == NO_PLACE || to == NO_PLACE
                           ? SCHEDULE_NEVER
                           : schedule_round_of(roll->options->cluster.pattern, count, from, to);
        if (round == SCHEDULE_NEVER)
            continue;
        rounds->next[pair] = rounds->first[round];
        rounds->first[round] = pair;
    }
}

static void run_pair(struct cluster_rig *rig, size_t from, size_t to)
{
    struct roll *roll = &rig->roll;
    struct test test = {.rtt_us = 2, .bytes_per_s = 1e10};
    if (roll->order.roster[from] != STANDING_OK || roll->order.roster[to] != STANDING_OK)
        return;
    struct pair *pair = roll_make_pair(roll, roll->order.lane, from, to);
    if (rig->fabric)
        rig->fabric(rig, from, to, &test);
    pair_add_test(pair, roll, &test);
    uint64_t *asker = roll->nodes[from].totals.tally.of,
             *answerer = roll->nodes[to].totals.tally.of;
    asker[COUNT_REQUESTS_SENT]++;
    answerer[COUNT_REQUESTS_RECEIVED]++;
    answerer[COUNT_ACKS_SENT]++;
    asker[COUNT_ACKS_RECEIVED]++;
}

static void run_round(struct cluster_rig *rig, struct rounds *rounds)
{
    struct roll *roll = &rig->roll;
    if (rounds->lane != roll->order.lane)
        list_rounds(rounds, roll);
    rig->rounds++;
    rig->retests += roll->order.retest;
    for (uint32_t pair = rounds->first[roll->order.round]; pair; pair = rounds->next[pair])
        run_pair(rig, pair / roll->hosts.count, pair % roll->hosts.count);
}

struct grand_totals cluster_rig_run(struct cluster_rig *rig)
{
    struct roll *roll = &rig->roll;
    size_t nodes = roll->hosts.count;
    struct conductor conductor = {0};
    struct rounds rounds = {.next = calloc(nodes * nodes, sizeof(uint32_t)), .lane = NO_PLACE};
    int64_t now_ns = NS_PER_S;
    conductor_begin(&conductor, roll, now_ns);
    do {
        now_ns += 100 * NS_PER_MS;
        if (roll->order.act == ACT_DRAIN)
            run_round(rig, &rounds);
        for (size_t rank = 0; rank < nodes; rank++)
            roll->nodes[rank].progress.done = order_serial(&roll->order);
    } while (!conductor_advance(&conductor, roll, now_ns));
    for (size_t rank = 0; rank < nodes; rank++) {
        roll->nodes[rank].totalled = roll_is_alive(roll, rank);
        roll->nodes[rank].totals.drained = true;
    }
    free(rounds.next);
    return ruling_make(roll);
}
