#include "stress/cluster/scheduler.h"

#include <string.h>
#include <sys/param.h>

#include "common/base/clock.h"
#include "stress/cluster/outliers.h"
#include "stress/cluster/subnets.h"

/* A rank bounds its own waits, so this is only for one that is not what it claims to be. */
#define PHASE_TIMEOUT_NS (600 * NS_PER_S)
#define PACED_REQUESTS_A_PEER 200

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

/* pairs fills a soak with lap after lap. The other patterns keep their links up throughout. */
static bool has_time_for_laps(const struct cluster_state *cluster)
{
    return cluster->options->cluster.pattern == PATTERN_PAIRS &&
           cluster->command.elapsed_ns < subnet_duration_ns(cluster);
}

static void begin_round(struct cluster_state *cluster, size_t round, bool retest)
{
    struct command *command = &cluster->command;
    bool soaks = cluster_is_one_long_load(cluster);
    command->round = round;
    command->retest = retest;
    command->length_ns = soaks && !retest ? subnet_duration_ns(cluster) / MAX(rounds_of(cluster), 1)
                                          : cluster->options->cluster.round_ns;
}

static void begin_lap(struct scheduler *scheduler, struct cluster_state *cluster, uint64_t lap)
{
    memset(scheduler->retest, 0, sizeof(scheduler->retest));
    memset(scheduler->repeats, 0, sizeof(scheduler->repeats));
    cluster->command.lap = lap;
    begin_round(cluster, 0, false);
}

static void begin_subnet(struct scheduler *scheduler, struct cluster_state *cluster, size_t subnet,
                         int64_t now_ns)
{
    if (subnet >= cluster->subnet_count) {
        cluster->command.phase = ROUND_FINISH;
        return;
    }
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        if (cluster->command.rank_states[rank] == RANK_BROKEN)
            cluster->command.rank_states[rank] = RANK_OK;
    scheduler->subnet_began_ns = now_ns;
    cluster->command.elapsed_ns = 0;
    cluster->command.subnet = subnet;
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
    size_t positions[CLUSTER_MAX_NODES], count = 0;
    cluster_positions(cluster, cluster->command.subnet, positions);
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        count += positions[rank] != NO_INDEX && cluster->command.rank_states[rank] == RANK_OK;
    return count;
}

/* What a later lap of a soak has found may well be noise, and the whole laps before it stand. */
static void stop_early(struct scheduler *scheduler, struct cluster_state *cluster)
{
    cluster->command.phase = ROUND_FINISH;
    if (!cluster->command.lap &&
        outliers_check(cluster, cluster->command.subnet, scheduler->retest))
        verdict_fail(&cluster->verdict, "a signal ended the run before the pairs that are past a "
                                        "limit were tested again");
}

static void begin_step(struct scheduler *scheduler, struct cluster_state *cluster, int64_t now_ns)
{
    struct command *command = &cluster->command;
    bool working = count_working(cluster) > 1;
    command->step++;
    command->phase = ROUND_BIND;
    if (command->stopping)
        stop_early(scheduler, cluster);
    else if (working && !command->retest && command->round + 1 < rounds_of(cluster) &&
             (!command->lap || has_time_for_laps(cluster)))
        begin_round(cluster, command->round + 1, false);
    else if (working && begin_retest(scheduler, cluster))
        return;
    else if (working && has_time_for_laps(cluster))
        begin_lap(scheduler, cluster, command->lap + 1);
    else
        begin_subnet(scheduler, cluster, command->subnet + 1, now_ns);
}

void scheduler_begin(struct scheduler *scheduler, struct cluster_state *cluster, int64_t now_ns)
{
    scheduler->commanded_ns = now_ns;
    scheduler->subnet_began_ns = now_ns - (int64_t)cluster->command.elapsed_ns;
    if (cluster->command.step)
        return;
    subnets_choose(cluster);
    cluster->command.step = 1;
    cluster->command.run_id = (uint64_t)clock_wall_ns();
    begin_subnet(scheduler, cluster, 0, now_ns);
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

bool scheduler_advance(struct scheduler *scheduler, struct cluster_state *cluster, int64_t now_ns)
{
    struct command *command = &cluster->command;
    bool finished = check_ranks(scheduler, cluster, now_ns);
    bool cut_short =
        command->stopping && (command->phase == ROUND_PROBE || command->phase == ROUND_LOAD);
    if (command->phase == ROUND_FINISH)
        return finished;
    if (!finished && !cut_short)
        return false;
    scheduler->commanded_ns = now_ns;
    command->elapsed_ns = (uint64_t)(now_ns - scheduler->subnet_began_ns);
    if (command->phase == ROUND_DRAIN)
        begin_step(scheduler, cluster, now_ns);
    else
        command->phase = cut_short ? ROUND_DRAIN : command->phase + 1;
    return false;
}
