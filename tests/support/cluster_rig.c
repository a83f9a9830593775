#include "tests/support/cluster_rig.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/clock.h"
#include "stress/cluster/scheduler.h"
#include "stress/options.h"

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
    struct options parsed;
    if (options_parse(&parsed, count, words) != OPTIONS_RUN ||
        hosts_parse(text, &hosts, (char[HOSTS_ERROR_TEXT]){0}, HOSTS_ERROR_TEXT) < 0 ||
        !cluster_init(&rig->cluster, &rig->options, hosts))
        abort();
    rig->options = options_for_cluster(&parsed);
    rig->options.output.command = NULL;
    for (size_t rank = 0; rank < nodes; rank++) {
        sprintf(text, "10.0.%zu.%zu", rank / 200, 1 + rank % 200);
        urds_addr_resolve(&rig->cluster.nodes[rank].address, text, 0);
    }
}

/* The pairs of each round, as lists through next, so that a round costs no more than its pairs. */
struct rounds {
    uint32_t first[CLUSTER_MAX_NODES], *next;
    size_t subnet;
};

static void list_rounds(struct rounds *rounds, const struct cluster_state *cluster)
{
    size_t positions[CLUSTER_MAX_NODES],
        count = cluster_positions(cluster, cluster->command.subnet, positions);
    size_t nodes = cluster->hosts.count;
    memset(rounds->first, 0, sizeof(rounds->first));
    rounds->subnet = cluster->command.subnet;
    for (uint32_t pair = 1; pair < nodes * nodes; pair++) {
        size_t from = positions[pair / nodes], to = positions[pair % nodes];
        size_t round = from == NO_INDEX || to == NO_INDEX
                           ? SCHEDULE_NEVER
                           : schedule_round_of(cluster->options->cluster.pattern, count, from, to);
        if (round == SCHEDULE_NEVER)
            continue;
        rounds->next[pair] = rounds->first[round];
        rounds->first[round] = pair;
    }
}

static void run_pair(struct cluster_rig *rig, size_t from, size_t to)
{
    struct cluster_state *cluster = &rig->cluster;
    struct test test = {.rtt_us = 2, .bytes_per_s = 1e10};
    if (cluster->command.rank_states[from] != RANK_OK ||
        cluster->command.rank_states[to] != RANK_OK)
        return;
    struct matrix_pair *pair = cluster_make_pair(cluster, cluster->command.subnet, from, to);
    if (rig->fabric)
        rig->fabric(rig, from, to, &test);
    outliers_add_test(pair, cluster,
                      (float[METRICS]){(float)test.rtt_us, (float)test.bytes_per_s, NAN});
    uint64_t *asker = cluster->nodes[from].totals.counts.of,
             *answerer = cluster->nodes[to].totals.counts.of;
    asker[COUNT_REQUESTS_SENT]++;
    answerer[COUNT_REQUESTS_RECEIVED]++;
    answerer[COUNT_ACKS_SENT]++;
    asker[COUNT_ACKS_RECEIVED]++;
}

static void run_round(struct cluster_rig *rig, struct rounds *rounds)
{
    struct cluster_state *cluster = &rig->cluster;
    if (rounds->subnet != cluster->command.subnet)
        list_rounds(rounds, cluster);
    rig->rounds++;
    rig->retests += cluster->command.retest;
    for (uint32_t pair = rounds->first[cluster->command.round]; pair; pair = rounds->next[pair])
        run_pair(rig, pair / cluster->hosts.count, pair % cluster->hosts.count);
}

struct cluster_totals cluster_rig_run(struct cluster_rig *rig)
{
    struct cluster_state *cluster = &rig->cluster;
    size_t nodes = cluster->hosts.count;
    struct scheduler scheduler = {0};
    struct rounds rounds = {.next = calloc(nodes * nodes, sizeof(uint32_t)), .subnet = NO_INDEX};
    int64_t now_ns = NS_PER_S;
    scheduler_begin(&scheduler, cluster, now_ns);
    do {
        now_ns += 100 * NS_PER_MS;
        if (cluster->command.phase == ROUND_DRAIN)
            run_round(rig, &rounds);
        for (size_t rank = 0; rank < nodes; rank++)
            cluster->nodes[rank].progress.done = command_serial(&cluster->command);
    } while (!scheduler_advance(&scheduler, cluster, now_ns));
    for (size_t rank = 0; rank < nodes; rank++) {
        cluster->nodes[rank].totalled = cluster_is_alive(cluster, rank);
        cluster->nodes[rank].totals.drained = true;
    }
    free(rounds.next);
    return cluster_judge(cluster);
}
