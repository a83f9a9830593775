#include "stress/cluster/scheduler.h"

#include <string.h>
#include <sys/param.h>

#include "common/base/clock.h"
#include "stress/cluster/outliers.h"
#include "stress/cluster/subnets.h"

/* A rank bounds its own waits, so this is only for one that is not what it claims to be. */
#define ACT_PATIENCE_NS (600 * NS_PER_S)
#define PACED_REQUESTS_A_PEER 200

static size_t rounds_of(const struct roll *roll)
{
    size_t places[CLUSTER_MAX_NODES];
    return schedule_rounds(roll->options->cluster.pattern,
                           roll_places(roll, roll->order.lane, places));
}

static uint64_t lane_duration_ns(const struct roll *roll)
{
    return roll->options->duration_ns / roll->lane_count;
}

/* pairs fills a soak with lap after lap. The other patterns keep their links up throughout. */
static bool has_time_for_laps(const struct roll *roll)
{
    return roll->options->cluster.pattern == PATTERN_PAIRS &&
           roll->order.elapsed_ns < lane_duration_ns(roll);
}

static void begin_round(struct roll *roll, size_t round, bool retest)
{
    struct order *order = &roll->order;
    bool soaks = roll_is_one_long_load(roll);
    order->round = round;
    order->retest = retest;
    order->length_ns = soaks && !retest ? lane_duration_ns(roll) / MAX(rounds_of(roll), 1)
                                        : roll->options->cluster.round_ns;
}

static void begin_lap(struct conductor *conductor, struct roll *roll, uint64_t lap)
{
    memset(conductor->retest, 0, sizeof(conductor->retest));
    memset(conductor->repeats, 0, sizeof(conductor->repeats));
    roll->order.lap = lap;
    begin_round(roll, 0, false);
}

static void begin_lane(struct conductor *conductor, struct roll *roll, size_t lane, int64_t now_ns)
{
    if (lane >= roll->lane_count) {
        roll->order.act = ACT_FINISH;
        return;
    }
    for (size_t rank = 0; rank < roll->hosts.count; rank++)
        if (roll->order.roster[rank] == STANDING_BROKEN)
            roll->order.roster[rank] = STANDING_OK;
    conductor->lane_began_ns = now_ns;
    roll->order.elapsed_ns = 0;
    roll->order.lane = lane;
    begin_lap(conductor, roll, 0);
}

static bool begin_marked_round(struct conductor *conductor, struct roll *roll, size_t from)
{
    for (size_t round = from, rounds = rounds_of(roll); round < rounds; round++) {
        if (conductor->retest[round] &&
            conductor->repeats[round] <= roll->options->cluster.retests) {
            conductor->repeats[round]++;
            begin_round(roll, round, true);
            return true;
        }
    }
    return false;
}

/* A retest repeats a whole round, so the conditions are the same and the good pairs show the noise.
 */
static bool begin_retest(struct conductor *conductor, struct roll *roll)
{
    struct order *order = &roll->order;
    if (order->retest && begin_marked_round(conductor, roll, order->round + 1))
        return true;
    if (!outliers_review(roll, order->lane, conductor->retest))
        return false;
    if (begin_marked_round(conductor, roll, 0))
        return true;
    verdict_fail(&roll->verdict, "a pair that is past a limit could not be tested again");
    return false;
}

static size_t count_working(const struct roll *roll)
{
    size_t places[CLUSTER_MAX_NODES], count = 0;
    roll_places(roll, roll->order.lane, places);
    for (size_t rank = 0; rank < roll->hosts.count; rank++)
        count += places[rank] != NO_PLACE && roll->order.roster[rank] == STANDING_OK;
    return count;
}

/* What a later lap of a soak has found may well be noise, and the whole laps before it stand. */
static void stop_early(struct conductor *conductor, struct roll *roll)
{
    roll->order.act = ACT_FINISH;
    if (!roll->order.lap && outliers_review(roll, roll->order.lane, conductor->retest))
        verdict_fail(&roll->verdict, "a signal ended the run before the pairs that are past a "
                                     "limit were tested again");
}

static void begin_step(struct conductor *conductor, struct roll *roll, int64_t now_ns)
{
    struct order *order = &roll->order;
    bool working = count_working(roll) > 1;
    order->step++;
    order->act = ACT_BIND;
    if (order->stopping)
        stop_early(conductor, roll);
    else if (working && !order->retest && order->round + 1 < rounds_of(roll) &&
             (!order->lap || has_time_for_laps(roll)))
        begin_round(roll, order->round + 1, false);
    else if (working && begin_retest(conductor, roll))
        return;
    else if (working && has_time_for_laps(roll))
        begin_lap(conductor, roll, order->lap + 1);
    else
        begin_lane(conductor, roll, order->lane + 1, now_ns);
}

void conductor_begin(struct conductor *conductor, struct roll *roll, int64_t now_ns)
{
    conductor->ordered_ns = now_ns;
    conductor->lane_began_ns = now_ns - (int64_t)roll->order.elapsed_ns;
    if (roll->order.step)
        return;
    lanes_choose(roll);
    roll->order.step = 1;
    roll->order.run_id = (uint64_t)clock_wall_ns();
    begin_lane(conductor, roll, 0, now_ns);
}

static bool is_overdue(const struct conductor *conductor, const struct roll *roll, int64_t now_ns)
{
    const struct plan *plan = &roll->options->plan;
    double nodes = (double)roll->hosts.count;
    double paced_s = plan->rate ? PACED_REQUESTS_A_PEER * nodes / (double)plan->rate : 0;
    return (double)(now_ns - conductor->ordered_ns) >
           (double)roll->order.length_ns + ACT_PATIENCE_NS + paced_s * NS_PER_S +
               (double)limits_outage_ns(&plan->limits) * (nodes + (double)plan->tasks);
}

/* Returns whether every living rank has finished the act. */
static bool heed_ranks(const struct conductor *conductor, struct roll *roll, int64_t now_ns)
{
    struct order *order = &roll->order;
    bool overdue = is_overdue(conductor, roll, now_ns), finished = true;
    for (size_t rank = 0; rank < roll->hosts.count; rank++) {
        const struct headway *progress = &roll->nodes[rank].progress;
        if (!roll_is_alive(roll, rank))
            continue;
        order->stopping |= progress->interrupted;
        if (!roll_is_sound(roll, order->lane, rank))
            order->roster[rank] = STANDING_BROKEN;
        if (progress->done >= order_serial(order))
            continue;
        if (overdue && rank != roll->rank)
            roll_lose(roll, rank, STANDING_DIED, "it kept answering, but never finished its part");
        else
            finished = false;
    }
    return finished;
}

bool conductor_advance(struct conductor *conductor, struct roll *roll, int64_t now_ns)
{
    struct order *order = &roll->order;
    bool finished = heed_ranks(conductor, roll, now_ns);
    bool cut_short = order->stopping && (order->act == ACT_PROBE || order->act == ACT_LOAD);
    if (order->act == ACT_FINISH)
        return finished;
    if (!finished && !cut_short)
        return false;
    conductor->ordered_ns = now_ns;
    order->elapsed_ns = (uint64_t)(now_ns - conductor->lane_began_ns);
    if (order->act == ACT_DRAIN)
        begin_step(conductor, roll, now_ns);
    else
        order->act = cut_short ? ACT_DRAIN : order->act + 1;
    return false;
}
