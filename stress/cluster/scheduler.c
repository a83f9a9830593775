#include "stress/cluster/scheduler.h"

#include <string.h>
#include <sys/param.h>

#include "common/base/clock.h"
#include "stress/cluster/outliers.h"
#include "stress/cluster/presence.h"
#include "stress/cluster/subnets.h"
#include "stress/cluster/task_count.h"

/* A rank bounds its own waits, so this limit is only for a rank that misbehaves. */
#define PHASE_TIMEOUT_NS (600 * NS_PER_S)
#define PACED_REQUESTS_A_PEER 200
/* A round of a long load lasts this many times --round-time, and long enough for the leader to take
 * in the results of all its pairs with ease. */
#define LONG_LOAD_FACTOR 5U
#define LONG_LOAD_NS_A_PAIR (200 * NS_PER_US)

static size_t rounds_of(const struct cluster_state *cluster)
{
    size_t positions[CLUSTER_MAX_NODES];
    return schedule_rounds(cluster->options->cluster.pattern,
                           cluster_positions(cluster, cluster->command.subnet, positions));
}

static uint64_t subnet_duration_ns(const struct cluster_state *cluster)
{
    return cluster->options->duration_ns / cluster->subnet_count;
}

static bool has_diagnosis(const struct scheduler *scheduler)
{
    return scheduler->follow_ups.diagnosis != NULL;
}

/* Without follow-ups, a long load is one round that takes all the time. */
static bool has_time_for_laps(const struct cluster_state *cluster)
{
    return (cluster->command.follow_up.enabled || !cluster_is_one_long_load(cluster)) &&
           cluster->command.elapsed_ns < subnet_duration_ns(cluster);
}

static uint64_t long_load_ns(const struct cluster_state *cluster)
{
    const struct cluster_options *options = &cluster->options->cluster;
    uint64_t hosts = cluster->hosts.count, duration_ns = subnet_duration_ns(cluster);
    uint64_t pairs = options->pattern == PATTERN_ALL_TO_ALL ? hosts * hosts : hosts;
    if (!cluster->command.follow_up.enabled)
        return duration_ns / MAX(rounds_of(cluster), 1);
    uint64_t left_ns = duration_ns - MIN(duration_ns, cluster->command.elapsed_ns);
    uint64_t length_ns = MAX(LONG_LOAD_FACTOR * MIN(options->round_ns, duration_ns),
                             pairs * (uint64_t)LONG_LOAD_NS_A_PAIR);
    return MAX(MIN(length_ns, left_ns), MIN(options->round_ns, duration_ns));
}

static void begin_round(struct cluster_state *cluster, size_t round, bool retest)
{
    struct command *command = &cluster->command;
    bool long_load = cluster_is_one_long_load(cluster) && !retest;
    command->round = round;
    command->retest = retest;
    command->length_ns = long_load ? long_load_ns(cluster) : cluster->options->cluster.round_ns;
    command->follow_up.pauses = long_load && command->follow_up.enabled && rounds_of(cluster) == 1;
}

static void begin_lap(struct scheduler *scheduler, struct cluster_state *cluster, uint64_t lap)
{
    if (!has_diagnosis(scheduler))
        memset(scheduler->repeats, 0, sizeof(scheduler->repeats));
    cluster->command.lap = lap;
    begin_round(cluster, 0, false);
}

static void begin_subnet(struct scheduler *scheduler, struct cluster_state *cluster, size_t subnet,
                         int64_t now_ns)
{
    struct command *command = &cluster->command;
    follow_ups_end(&scheduler->follow_ups);
    if (subnet >= cluster->subnet_count) {
        command->phase = ROUND_FINISH;
        return;
    }
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        if (cluster_is_alive(cluster, rank))
            command->rank_states[rank] = RANK_OK;
    scheduler->subnet_began_ns = now_ns;
    command->elapsed_ns = 0;
    command->subnet = subnet;
    follow_ups_begin(&scheduler->follow_ups, cluster, false, now_ns);
    if (has_diagnosis(scheduler))
        follow_ups_next(&scheduler->follow_ups, (struct pattern_position){.time_left = true});
    begin_lap(scheduler, cluster, 0);
}

static bool begin_marked_round(struct scheduler *scheduler, struct cluster_state *cluster,
                               size_t from)
{
    for (size_t round = from, rounds = rounds_of(cluster); round < rounds; round++) {
        if (scheduler->retest[round] &&
            scheduler->repeats[round] <= cluster->options->cluster.retests) {
            scheduler->repeats[round]++;
            begin_round(cluster, round, true);
            return true;
        }
    }
    return false;
}

/* A retest repeats a whole round, so the conditions are the same and the good pairs show the noise.
 */
static bool begin_retest(struct scheduler *scheduler, struct cluster_state *cluster)
{
    struct command *command = &cluster->command;
    if (command->retest && begin_marked_round(scheduler, cluster, command->round + 1))
        return true;
    if (!outliers_check(cluster, command->subnet, scheduler->retest))
        return false;
    if (begin_marked_round(scheduler, cluster, 0))
        return true;
    verdict_fail(&cluster->verdict, "a pair that is past a limit could not be tested again");
    return false;
}

static size_t count_working(const struct cluster_state *cluster)
{
    size_t count = 0;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        count += cluster->command.rank_states[rank] == RANK_OK &&
                 cluster_is_on_subnet(cluster, cluster->command.subnet, rank);
    return count;
}

/* A doubt in a later lap of a soak may well be noise, and the whole laps before it still count. A
 * run that is cut short fails for that, and needs no second reason. */
static void stop_early(struct scheduler *scheduler, struct cluster_state *cluster)
{
    cluster->command.phase = ROUND_FINISH;
    if (!cluster->command.lap && !presence_is_cut_short(cluster) &&
        (has_diagnosis(scheduler)
             ? diagnosis_has_doubts(scheduler->follow_ups.diagnosis)
             : outliers_check(cluster, cluster->command.subnet, scheduler->retest)))
        verdict_fail(&cluster->verdict, "a signal ended the run before the pairs that are past a "
                                        "limit were tested again");
    follow_ups_end(&scheduler->follow_ups);
}

/* The first lap is always finished. */
static bool is_lap_over(const struct cluster_state *cluster)
{
    const struct command *command = &cluster->command;
    return (command->retest && !command->follow_up.enabled) ||
           command->round + 1 >= rounds_of(cluster) ||
           (command->lap && !has_time_for_laps(cluster));
}

/* Returns false if the subnet has no more rounds. */
static bool begin_next_round(struct scheduler *scheduler, struct cluster_state *cluster,
                             bool can_resume)
{
    struct command *command = &cluster->command;
    struct pattern_position position = {is_lap_over(cluster), has_time_for_laps(cluster)};
    enum next_round next = NEXT_PATTERN;
    if (has_diagnosis(scheduler))
        next = follow_ups_next(&scheduler->follow_ups, position);
    else if (position.lap_over && !command->follow_up.enabled && begin_retest(scheduler, cluster))
        next = NEXT_FOLLOW_UP;
    if (next != NEXT_PATTERN)
        return next == NEXT_FOLLOW_UP;
    if (position.lap_over && !position.time_left)
        return false;
    if (position.lap_over)
        begin_lap(scheduler, cluster, command->lap + 1);
    else
        begin_round(cluster, command->round + 1, false);
    command->follow_up.resumes = can_resume;
    return true;
}

static void begin_step(struct scheduler *scheduler, struct cluster_state *cluster, int64_t now_ns)
{
    struct command *command = &cluster->command;
    struct follow_up_command *follow_up = &command->follow_up;
    bool regrouped =
        has_diagnosis(scheduler) && follow_ups_end_round(&scheduler->follow_ups, command->step);
    bool can_resume = follow_up->pauses && !regrouped;
    command->step++;
    command->phase = ROUND_BIND;
    follow_up->kind = ROUND_OF_PATTERN;
    follow_up->one_way = follow_up->pauses = follow_up->resumes = false;
    follow_up->pair_count = follow_up->failed_count = 0;
    if (command->stopping)
        stop_early(scheduler, cluster);
    else if (count_working(cluster) < 2 || !begin_next_round(scheduler, cluster, can_resume))
        begin_subnet(scheduler, cluster, command->subnet + 1, now_ns);
}

void scheduler_begin(struct scheduler *scheduler, struct cluster_state *cluster, int64_t now_ns)
{
    struct command *command = &cluster->command;
    scheduler->commanded_ns = now_ns;
    scheduler->subnet_began_ns = now_ns - (int64_t)command->elapsed_ns;
    if (command->step) {
        if (command->phase != ROUND_FINISH)
            follow_ups_begin(&scheduler->follow_ups, cluster, true, now_ns);
        return;
    }
    subnets_choose(cluster);
    command->tasks = task_count_choose(cluster);
    command->step = 1;
    command->run_id = (uint64_t)clock_wall_ns();
    command->follow_up.enabled = follow_ups_are_possible(cluster);
    begin_subnet(scheduler, cluster, 0, now_ns);
}

void scheduler_free(struct scheduler *scheduler)
{
    follow_ups_end(&scheduler->follow_ups);
}

static bool is_overdue(const struct scheduler *scheduler, const struct cluster_state *cluster,
                       int64_t now_ns)
{
    const struct plan *plan = &cluster->options->plan;
    double nodes = (double)cluster->hosts.count;
    double paced_s = plan->rate ? PACED_REQUESTS_A_PEER * nodes / (double)plan->rate : 0;
    return (double)(now_ns - scheduler->commanded_ns) >
           (double)cluster->command.length_ns + PHASE_TIMEOUT_NS + paced_s * NS_PER_S +
               (double)limits_outage_ns(&plan->limits) * (nodes + (double)plan->tasks);
}

/* Returns whether every living rank has finished the phase. */
static bool check_ranks(const struct scheduler *scheduler, struct cluster_state *cluster,
                        int64_t now_ns)
{
    struct command *command = &cluster->command;
    bool overdue = is_overdue(scheduler, cluster, now_ns), finished = true;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        const struct rank_progress *progress = &cluster->nodes[rank].progress;
        if (!cluster_is_alive(cluster, rank))
            continue;
        command->stopping |= progress->interrupted;
        if (!cluster_is_working(cluster, command->subnet, rank))
            command->rank_states[rank] = RANK_BROKEN;
        if (progress->done >= command_serial(command))
            continue;
        if (overdue && rank != cluster->rank)
            cluster_lose(cluster, rank, RANK_DIED,
                         "it kept answering, but never finished its part");
        else
            finished = false;
    }
    return finished;
}

/* A round with no pairs only passes the time while retries go on. */
static bool is_waiting(const struct scheduler *scheduler, const struct command *command,
                       int64_t now_ns)
{
    return command->follow_up.kind == ROUND_OF_LISTED_PAIRS && !command->follow_up.pair_count &&
           command->phase == ROUND_LOAD &&
           now_ns - scheduler->commanded_ns < (int64_t)command->length_ns;
}

bool scheduler_advance(struct scheduler *scheduler, struct cluster_state *cluster, int64_t now_ns)
{
    struct command *command = &cluster->command;
    bool finished = check_ranks(scheduler, cluster, now_ns);
    bool cut_short =
        command->stopping && (command->phase == ROUND_PROBE || command->phase == ROUND_LOAD);
    if (command->phase == ROUND_FINISH)
        return finished;
    follow_ups_turn(&scheduler->follow_ups, now_ns);
    if ((!finished || is_waiting(scheduler, command, now_ns)) && !cut_short)
        return false;
    command->follow_up.pauses &= !command->stopping;
    scheduler->commanded_ns = now_ns;
    command->elapsed_ns = (uint64_t)(now_ns - scheduler->subnet_began_ns);
    if (command->phase == ROUND_DRAIN)
        begin_step(scheduler, cluster, now_ns);
    else
        command->phase = cut_short ? ROUND_DRAIN : command->phase + 1;
    return false;
}
