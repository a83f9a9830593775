#include "tests/support/cluster_rig.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/clock.h"
#include "stress/cluster/scheduler.h"
#include "stress/options.h"

#define MAX_WORDS 32
#define TICK_S 0.05 /* that each phase takes to command */
#define LINK_S 0.02F
#define SMALL_MTU_S 4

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

struct rig_run {
    struct cluster_rig *rig;
    struct meeting *meetings;
    size_t count, room;
    double round_s; /* that the round takes, from its greeting to the end of its load */
    struct {
        uint32_t id;
        double began_s;
    } retries[MAX_RETRIES];
};

static int64_t clock_of(const struct cluster_rig *rig)
{
    return NS_PER_S + (int64_t)(rig->now_s * NS_PER_S);
}

static double wall_s(const struct cluster_rig *rig, double run_s)
{
    return (double)rig->cluster.command.run_id / NS_PER_S + run_s;
}

static void add_meeting(void *context, struct meeting meeting)
{
    struct rig_run *run = context;
    if (run->count == run->room) {
        run->room = 2 * run->room + 64;
        run->meetings = reallocarray(run->meetings, run->room, sizeof(*run->meetings));
        if (!run->meetings)
            abort();
    }
    run->meetings[run->count++] = meeting;
}

static struct pair_test good_test(struct cluster_rig *rig, size_t from, size_t to, double length_s)
{
    bool paced = rig->options.plan.rate;
    struct pair_test test = {.from = (uint16_t)from,
                             .to = (uint16_t)to,
                             .rtt_us = 2,
                             .bytes_per_s = 1e10F,
                             .request_us = paced ? 10 : NAN,
                             .answers = 1e5F,
                             .packets = 1e6F,
                             .link_s = from < to ? LINK_S : 0,
                             .first_s = wall_s(rig, rig->now_s),
                             .last_s = wall_s(rig, rig->now_s + length_s)};
    if (rig->fabric)
        rig->fabric(rig, from, to, &test);
    return test;
}

/* Returns how long the pair's round takes, with what an outage adds. */
static double apply_outage(struct cluster_rig *rig, struct pair_test *test, double length_s)
{
    const struct follow_up_command *follow_up = &rig->cluster.command.follow_up;
    struct time_span outage =
        rig->outage ? rig->outage(rig, test->from, test->to) : (struct time_span){0};
    double limit_s = (double)limits_outage_ns(&rig->options.plan.limits) / NS_PER_S;
    double from_s = fmax(outage.from_s, rig->now_s), silence_s = outage.until_s - from_s;
    bool linking = outage.from_s <= rig->now_s && !follow_up->resumes;
    if (silence_s <= 0 || from_s > rig->now_s + length_s)
        return length_s + test->link_s + (test->failure ? SMALL_MTU_S : 0);
    if (linking)
        limit_s =
            follow_up->enabled ? (double)follow_up->link_timeout_ns / NS_PER_S : fmax(limit_s, 10);
    if (silence_s <= limit_s) {
        test->link_s += linking && test->from < test->to ? (float)silence_s : 0;
        return linking ? silence_s + length_s : fmax(length_s, outage.until_s - rig->now_s);
    }
    test->failure = linking ? FAILURE_NO_LINK : FAILURE_STALL;
    test->first_s = wall_s(rig, from_s);
    test->last_s = wall_s(rig, from_s + limit_s + TICK_S);
    return from_s + limit_s + TICK_S - rig->now_s;
}

static void count_request(struct cluster_state *cluster, const struct pair_test *test)
{
    uint64_t *asker = cluster->nodes[test->from].totals.counts.of,
             *answerer = cluster->nodes[test->to].totals.counts.of;
    asker[COUNT_REQUESTS_SENT]++;
    answerer[COUNT_REQUESTS_RECEIVED]++;
    answerer[COUNT_ACKS_SENT]++;
    asker[COUNT_ACKS_RECEIVED]++;
}

static void record(struct cluster_state *cluster, struct pair_test *test)
{
    const struct command *command = &cluster->command;
    struct node_results *results = &cluster->nodes[test->from].results;
    if (test->failure) {
        test->rtt_us = test->bytes_per_s = test->request_us = NAN;
        test->cause = "no answer";
        if (test->failure != FAILURE_NO_LINK || !command->follow_up.enabled)
            cluster_fail_pair(cluster, test->from,
                              cluster_make_pair(cluster, command->subnet, test->from, test->to),
                              test->cause);
    } else if (test->bytes_per_s > 0) {
        outliers_add_test(cluster, command, test->from, test->to,
                          (float[METRICS]){test->rtt_us, test->bytes_per_s, NAN});
        count_request(cluster, test);
    }
    results_put(results, command->step, results->step == command->step ? results->count : 0, test);
    results->host.load_wait_ppm = (uint64_t)(test->wait_share * PARTS_PER_MILLION);
    results->host.probe_wait_ns = (uint64_t)(test->probe_wait_us * NS_PER_US);
}

static void run_round(struct rig_run *run)
{
    struct cluster_rig *rig = run->rig;
    const struct command *command = &rig->cluster.command;
    bool check = command->follow_up.kind == ROUND_OF_CHECK;
    double length_s =
        (double)(command->length_ns + (check ? 0 : rig->options.cluster.round_ns / 4)) / NS_PER_S;
    run->count = 0;
    run->round_s = 0;
    rig->rounds++;
    rig->retests += command->retest;
    rig->restarts += !command->follow_up.resumes;
    round_visit(&rig->cluster, command->subnet, NO_INDEX, add_meeting, run);
    if (rig->begin_round)
        rig->begin_round(rig, run->meetings, run->count);
    for (const struct meeting *each = run->meetings; each < run->meetings + run->count; each++) {
        struct pair_test test = good_test(rig, each->from, each->to, length_s);
        if (each->watch) {
            test.rtt_us = test.bytes_per_s = test.request_us = NAN;
            test.packets = 0;
            test.failure = FAILURE_NONE;
        }
        run->round_s = fmax(run->round_s, apply_outage(rig, &test, length_s));
        record(&rig->cluster, &test);
    }
}

/* A helper reports as soon as the node answers, or once the retry's time is up. */
static void run_retry(struct cluster_rig *rig, const struct retry *retry, double began_s)
{
    struct time_span outage =
        rig->outage ? rig->outage(rig, retry->helper, retry->node) : (struct time_span){0};
    struct pair_test test = good_test(rig, retry->helper, retry->node, 0);
    double wait_s = outage.from_s <= began_s ? fmax(outage.until_s - began_s, 0) : 0;
    if (wait_s > retry->timeout_s)
        test.failure = FAILURE_NO_LINK;
    test.link_s = (float)wait_s + LINK_S;
    double end_s = began_s + (test.failure ? retry->timeout_s : test.link_s);
    if (end_s > rig->now_s)
        return;
    test.first_s = wall_s(rig, began_s);
    test.last_s = wall_s(rig, end_s);
    rig->cluster.nodes[retry->helper].results.retry_id = retry->id;
    rig->cluster.nodes[retry->helper].results.retry = test;
}

static void run_retries(struct rig_run *run)
{
    const struct follow_up_command *follow_up = &run->rig->cluster.command.follow_up;
    __typeof__(run->retries) earlier;
    memcpy(earlier, run->retries, sizeof(earlier));
    for (size_t i = 0; i < follow_up->retry_count; i++) {
        run->retries[i].id = follow_up->retries[i].id;
        run->retries[i].began_s = run->rig->now_s;
        for (size_t j = 0; j < MAX_RETRIES; j++)
            if (earlier[j].id == run->retries[i].id)
                run->retries[i].began_s = earlier[j].began_s;
        run_retry(run->rig, &follow_up->retries[i], run->retries[i].began_s);
    }
}

/* Lets the time of the phase pass, in ticks while there are retries to follow. */
static void run_phase(struct rig_run *run, struct scheduler *scheduler)
{
    struct cluster_rig *rig = run->rig;
    struct cluster_state *cluster = &rig->cluster;
    if (cluster->command.phase == ROUND_GREET)
        run_round(run);
    double end_s = rig->now_s + (cluster->command.phase == ROUND_LOAD ? run->round_s : 0) + TICK_S;
    while (cluster->command.follow_up.retry_count && rig->now_s + 2 * TICK_S < end_s) {
        rig->now_s += 2 * TICK_S;
        run_retries(run);
        follow_ups_turn(&scheduler->follow_ups, clock_of(rig));
    }
    rig->now_s = end_s;
    if (cluster->command.follow_up.retry_count)
        run_retries(run);
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        cluster->nodes[rank].progress.done = command_serial(&cluster->command);
}

static void change_leader(struct cluster_rig *rig, struct scheduler *scheduler)
{
    struct scheduler lost = *scheduler;
    rig->new_leader_s = 0;
    scheduler_free(&lost);
    *scheduler = (struct scheduler){0};
    scheduler_begin(scheduler, &rig->cluster, clock_of(rig));
}

struct cluster_totals cluster_rig_run(struct cluster_rig *rig)
{
    struct cluster_state *cluster = &rig->cluster;
    struct scheduler scheduler = {0};
    struct rig_run run = {.rig = rig};
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        cluster->nodes[rank].instance = !rig->first_release;
    cluster->began_ns = clock_of(rig);
    scheduler_begin(&scheduler, cluster, clock_of(rig));
    do {
        if (rig->new_leader_s > 0 && rig->now_s > rig->new_leader_s)
            change_leader(rig, &scheduler);
        run_phase(&run, &scheduler);
    } while (!scheduler_advance(&scheduler, cluster, clock_of(rig)));
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        cluster->nodes[rank].totalled = cluster_is_alive(cluster, rank);
        cluster->nodes[rank].totals.drained = true;
    }
    free(run.meetings);
    return cluster_judge(cluster);
}
