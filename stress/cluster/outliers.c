#include "stress/cluster/outliers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/measure/quantile.h"

/* The range of three tests is about 1.7 standard deviations, so this allows about five. */
#define NOISE_ALLOWANCE 3
/* The very best of many pairs are luck, so the reference leaves out this share of them. */
#define EXTREME_SHARE 0.1

bool outliers_is_in_pattern(const struct cluster_state *cluster, size_t subnet, size_t from,
                            size_t to)
{
    size_t positions[CLUSTER_MAX_NODES], count = cluster_positions(cluster, subnet, positions);
    return positions[from] != NO_INDEX && positions[to] != NO_INDEX &&
           schedule_round_of(cluster->options->cluster.pattern, count, positions[from],
                             positions[to]) != SCHEDULE_NEVER;
}

/* A pair alone cannot be compared with pairs that share ports, nor with the mean of a long load. So
 * there a follow-up counts only for a pair that has had no other test. */
static bool follow_up_counts(const struct cluster_state *cluster, const struct command *command,
                             size_t from, size_t to)
{
    bool comparable = !pattern_shares_ports(cluster->options->cluster.pattern) &&
                      !cluster_is_one_long_load(cluster);
    return command->follow_up.kind == ROUND_OF_LISTED_PAIRS && !command->follow_up.one_way &&
           (cluster_pair(cluster, command->subnet, from, to)
                ? comparable
                : outliers_is_in_pattern(cluster, command->subnet, from, to));
}

void outliers_add_test(struct cluster_state *cluster, const struct command *command, size_t from,
                       size_t to, const float figures[METRICS])
{
    float counted[METRICS];
    if (command->follow_up.kind != ROUND_OF_PATTERN &&
        !follow_up_counts(cluster, command, from, to))
        return;
    struct matrix_pair *pair = cluster_make_pair(cluster, command->subnet, from, to);
    if (!pair)
        return;
    memcpy(counted, figures, sizeof(counted));
    /* A brief retest cannot make up for what a pair did over a whole soak. */
    if (command->retest && cluster_is_one_long_load(cluster))
        counted[METRIC_BANDWIDTH] = fminf(counted[METRIC_BANDWIDTH], pair->of[METRIC_BANDWIDTH]);
    matrix_pair_add_test(pair, (uint32_t)command->lap, counted);
    pair->unsent = true;
}

static bool is_comparable(const struct cluster_state *cluster, size_t subnet,
                          const struct matrix_pair *pair)
{
    return pair && pair->subnet == subnet && !pair->error &&
           cluster_is_working(cluster, subnet, pair->from) &&
           cluster_is_working(cluster, subnet, pair->to);
}

/* Each of these gives NAN for a pair that lacks the figure. */
typedef float figure_of(const struct matrix_pair *pair, enum metric metric);

static float best_of(const struct matrix_pair *pair, enum metric metric)
{
    return pair->of[metric];
}

static float noise_of(const struct matrix_pair *pair, enum metric metric)
{
    float ratio = pair->of[metric] / pair->worst[metric];
    return pair->tests < 2 ? NAN : fmaxf(ratio, 1 / ratio) - 1;
}

/* Leaves the figures of the comparable pairs in values, sorted. Returns how many there are. */
static size_t collect(const struct cluster_state *cluster, size_t subnet, figure_of *figure,
                      enum metric metric, float *values)
{
    size_t count = 0;
    for (size_t i = 0; values && i < cluster->matrix.count; i++) {
        const struct matrix_pair *pair = &cluster->matrix.pairs[i];
        if (is_comparable(cluster, subnet, pair) && !isnan(figure(pair, metric)))
            values[count++] = figure(pair, metric);
    }
    quantile_sort(values, count);
    return count;
}

static bool has_three_nodes(const struct cluster_state *cluster, size_t subnet)
{
    size_t positions[CLUSTER_MAX_NODES], count = 0;
    cluster_positions(cluster, subnet, positions);
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        count += positions[rank] != NO_INDEX && cluster_is_working(cluster, subnet, rank);
    return count == 3;
}

/* One of three nodes is in most pairs, so if it is erratic it would set its own allowance. */
static double noise_of_best(const struct cluster_state *cluster, size_t subnet, enum metric metric,
                            double best)
{
    for (size_t i = 0; i < cluster->matrix.count; i++) {
        const struct matrix_pair *pair = &cluster->matrix.pairs[i];
        if (!is_comparable(cluster, subnet, pair) || pair->of[metric] != best)
            continue;
        const struct matrix_pair *back = cluster_pair(cluster, subnet, pair->to, pair->from);
        return fmaxf(noise_of(pair, metric),
                     is_comparable(cluster, subnet, back) ? noise_of(back, metric) : NAN);
    }
    return NAN;
}

static double limit_of(const struct cluster_settings *options, enum metric metric,
                       const struct threshold *threshold)
{
    double allowance = isnan(threshold->noise) ? 0 : NOISE_ALLOWANCE * threshold->noise;
    if (metric == METRIC_RTT)
        return threshold->reference * (options->cluster.latency_factor + allowance);
    if (options->plan.rate || pattern_shares_ports(options->cluster.pattern))
        return NAN;
    return threshold->reference * options->cluster.bandwidth_percent / 100 / (1 + allowance);
}

void outliers_measure(const struct cluster_state *cluster, size_t subnet,
                      struct threshold thresholds[JUDGED_METRICS])
{
    float *values = calloc(cluster->matrix.count + 1, sizeof(*values));
    if (!values)
        verdict_fail(&cluster->nodes[cluster->rank].reasons,
                     "out of memory for comparing the pairs");
    for (enum metric metric = 0; metric < JUDGED_METRICS; metric++) {
        struct threshold *threshold = &thresholds[metric];
        const struct pattern_limit *judged = &cluster->subnets[subnet].limits[metric];
        *threshold = (struct threshold){matrix_median(&cluster->matrix, subnet, metric),
                                        judged->reference, judged->noise, judged->limit};
        if (cluster->subnets[subnet].has_limits)
            continue;
        size_t count = collect(cluster, subnet, best_of, metric, values);
        threshold->reference = metric == METRIC_BANDWIDTH
                                   ? quantile_from_top(values, count, EXTREME_SHARE)
                                   : quantile_at(values, count, EXTREME_SHARE);
        count = collect(cluster, subnet, noise_of, metric, values);
        threshold->noise = has_three_nodes(cluster, subnet)
                               ? noise_of_best(cluster, subnet, metric, threshold->reference)
                               : quantile_at(values, count, 0.5);
        threshold->limit = limit_of(cluster->options, metric, threshold);
    }
    free(values);
}

/* A bit for each metric in which the pair is past its limit. */
static uint8_t limits_passed(const struct matrix_pair *pair, const struct threshold *thresholds)
{
    bool slow = pair->of[METRIC_RTT] > thresholds[METRIC_RTT].limit;
    bool narrow = pair->of[METRIC_BANDWIDTH] < thresholds[METRIC_BANDWIDTH].limit;
    return (uint8_t)(slow << METRIC_RTT | narrow << METRIC_BANDWIDTH);
}

static void confirm(struct cluster_state *cluster, size_t subnet,
                    const struct threshold *thresholds)
{
    for (size_t i = 0; i < cluster->matrix.count; i++) {
        struct matrix_pair *pair = &cluster->matrix.pairs[i];
        if (is_comparable(cluster, subnet, pair) && !pair->outliers)
            pair->outliers = limits_passed(pair, thresholds);
    }
}

bool outliers_check(struct cluster_state *cluster, size_t subnet, bool rounds[CLUSTER_MAX_NODES])
{
    const struct cluster_options *options = &cluster->options->cluster;
    struct threshold thresholds[JUDGED_METRICS];
    size_t positions[CLUSTER_MAX_NODES], count = cluster_positions(cluster, subnet, positions);
    bool found = false;
    outliers_measure(cluster, subnet, thresholds);
    memset(rounds, false, CLUSTER_MAX_NODES);
    for (size_t i = 0; i < cluster->matrix.count; i++) {
        const struct matrix_pair *pair = &cluster->matrix.pairs[i];
        if (!is_comparable(cluster, subnet, pair) || pair->outliers ||
            pair->tests > options->retests || !limits_passed(pair, thresholds))
            continue;
        size_t round =
            schedule_round_of(options->pattern, count, positions[pair->from], positions[pair->to]);
        if (round != SCHEDULE_NEVER)
            found = rounds[round] = true;
    }
    /* Here a bad node's rounds may have no good pair to show the noise. */
    if (found && (options->pattern == PATTERN_ONE_TO_ONE || has_three_nodes(cluster, subnet)))
        memset(rounds, true, schedule_rounds(options->pattern, count));
    if (!found)
        confirm(cluster, subnet, thresholds);
    return found;
}
