#include "stress/cluster/outliers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The range of three tests is about 1.7 standard deviations, so this allows about five. */
#define NOISE_ALLOWANCE 3
/* The very best of a million pairs is a freak, so the reference leaves this share aside. */
#define EXTREME_SHARE 0.1

static void widen(struct best_and_worst *spread, double value, bool lower_is_better)
{
    float figure = (float)value;
    if (!(figure > 0))
        return;
    if (!(spread->best > 0) || (figure < spread->best) == lower_is_better)
        spread->best = figure;
    if (!(spread->worst > 0) || (figure > spread->worst) == lower_is_better)
        spread->worst = figure;
}

void pair_add_test(struct cluster_pair *pair, const struct cluster_state *cluster,
                   const struct test *test)
{
    uint64_t lap = cluster->command.lap;
    /* A brief retest cannot make up for what a pair did over a whole soak. */
    bool capped = cluster->command.retest && cluster_is_one_long_load(cluster);
    if (pair_is_outlier(pair))
        return;
    if (pair->lap != (uint32_t)lap)
        *pair = (struct cluster_pair){
            .lap = (uint32_t)lap, .breaks = pair->breaks, .error = pair->error};
    if (pair->tests < UINT8_MAX)
        pair->tests++;
    widen(&pair->rtt_us, test->rtt_us, true);
    widen(&pair->bytes_per_s,
          capped ? fmin(test->bytes_per_s, pair->bytes_per_s.best) : test->bytes_per_s, false);
    if (test->loaded_rtt_us > 0)
        pair->loaded_rtt_us = (float)test->loaded_rtt_us;
}

static struct cluster_pair *comparable(const struct cluster_state *cluster, size_t subnet,
                                       size_t from, size_t to)
{
    struct cluster_pair *pair = cluster_pair(cluster, subnet, from, to);
    return pair && !pair->error && cluster_is_working(cluster, subnet, from) &&
                   cluster_is_working(cluster, subnet, to)
               ? pair
               : NULL;
}

/* Each of these gives NAN for a pair that lacks the figure. */
typedef float figure_of(const struct cluster_pair *pair, enum measure measure);

static const struct best_and_worst *spread_of(const struct cluster_pair *pair, enum measure measure)
{
    return measure == MEASURE_LATENCY ? &pair->rtt_us : &pair->bytes_per_s;
}

static float best_of(const struct cluster_pair *pair, enum measure measure)
{
    return spread_of(pair, measure)->best > 0 ? spread_of(pair, measure)->best : NAN;
}

static float noise_of(const struct cluster_pair *pair, enum measure measure)
{
    const struct best_and_worst *spread = spread_of(pair, measure);
    if (pair->tests < 2 || !(spread->best > 0 && spread->worst > 0))
        return NAN;
    return fmaxf(spread->best, spread->worst) / fminf(spread->best, spread->worst) - 1;
}

static float loaded_of(const struct cluster_pair *pair, enum measure measure)
{
    (void)measure;
    return pair->loaded_rtt_us > 0 ? pair->loaded_rtt_us : NAN;
}

struct figures {
    uint32_t *values; /* the bits of floats, which sort as the floats do since none is negative */
    size_t count;
};

static void collect(struct figures *into, const struct cluster_pair *pair, figure_of *figure,
                    enum measure measure)
{
    float value = pair ? figure(pair, measure) : NAN;
    if (!isnan(value))
        memcpy(&into->values[into->count++], &value, sizeof(value));
}

static struct figures collect_subnet(const struct cluster_state *cluster, size_t subnet,
                                     figure_of *figure, enum measure measure)
{
    size_t nodes = cluster->hosts.count;
    struct figures figures = {.values = malloc(nodes * nodes * sizeof(uint32_t))};
    if (!figures.values) {
        verdict_fail(&cluster->nodes[cluster->rank].reasons,
                     "out of memory for comparing the pairs");
        return figures;
    }
    for (size_t from = 0; from < nodes; from++)
        for (size_t to = 0; to < nodes; to++)
            collect(&figures, comparable(cluster, subnet, from, to), figure, measure);
    return figures;
}

/* The value that lies this share of the way up from the least, or down from the greatest. It is
 * found bit by bit, which for a million pairs is many times faster than sorting them. */
static double quantile(struct figures figures, double share, bool from_greatest)
{
    if (!figures.count)
        return NAN;
    size_t index = (size_t)(share * (double)(figures.count - 1));
    uint32_t found = 0;
    for (uint32_t bit = 1U << 30; bit; bit >>= 1) {
        size_t below = 0;
        for (size_t i = 0; i < figures.count; i++)
            below += figures.values[i] < (found | bit);
        if (below <= (from_greatest ? figures.count - 1 - index : index))
            found |= bit;
    }
    float value;
    memcpy(&value, &found, sizeof(value));
    return value;
}

static double median(const struct cluster_state *cluster, size_t subnet, figure_of *figure,
                     enum measure measure)
{
    struct figures figures = collect_subnet(cluster, subnet, figure, measure);
    double value = quantile(figures, 0.5, false);
    free(figures.values);
    return value;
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
static double noise_of_best(const struct cluster_state *cluster, size_t subnet,
                            enum measure measure, double best)
{
    for (size_t from = 0; from < cluster->hosts.count; from++) {
        for (size_t to = 0; to < cluster->hosts.count; to++) {
            const struct cluster_pair *pair = comparable(cluster, subnet, from, to),
                                      *back = comparable(cluster, subnet, to, from);
            if (pair && best_of(pair, measure) == best)
                return fmaxf(noise_of(pair, measure), back ? noise_of(back, measure) : NAN);
        }
    }
    return NAN;
}

static double limit_of(const struct cluster_settings *options, enum measure measure,
                       const struct threshold *threshold)
{
    double allowance = isnan(threshold->noise) ? 0 : NOISE_ALLOWANCE * threshold->noise;
    if (measure == MEASURE_LATENCY)
        return threshold->reference * (options->cluster.latency_factor + allowance);
    if (options->plan.rate || pattern_shares_ports(options->cluster.pattern))
        return NAN;
    return threshold->reference * options->cluster.bandwidth_percent / 100 / (1 + allowance);
}

void outliers_measure(const struct cluster_state *cluster, size_t subnet,
                      struct threshold thresholds[MEASURES])
{
    for (enum measure measure = 0; measure < MEASURES; measure++) {
        struct threshold *threshold = &thresholds[measure];
        struct figures figures = collect_subnet(cluster, subnet, best_of, measure);
        threshold->median = quantile(figures, 0.5, false);
        threshold->reference = quantile(figures, EXTREME_SHARE, measure == MEASURE_BANDWIDTH);
        free(figures.values);
        threshold->noise = has_three_nodes(cluster, subnet)
                               ? noise_of_best(cluster, subnet, measure, threshold->reference)
                               : median(cluster, subnet, noise_of, measure);
        threshold->limit = limit_of(cluster->options, measure, threshold);
    }
}

double outliers_loaded_median(const struct cluster_state *cluster, size_t subnet)
{
    return median(cluster, subnet, loaded_of, MEASURE_LATENCY);
}

static double node_median(const struct cluster_state *cluster, size_t subnet, size_t rank,
                          figure_of *figure, enum measure measure)
{
    uint32_t values[2 * CLUSTER_MAX_NODES];
    struct figures figures = {.values = values};
    for (size_t peer = 0; peer < cluster->hosts.count; peer++) {
        collect(&figures, cluster_pair(cluster, subnet, rank, peer), figure, measure);
        collect(&figures, cluster_pair(cluster, subnet, peer, rank), figure, measure);
    }
    return quantile(figures, 0.5, false);
}

struct test outliers_node_medians(const struct cluster_state *cluster, size_t subnet, size_t rank)
{
    return (struct test){node_median(cluster, subnet, rank, best_of, MEASURE_LATENCY),
                         node_median(cluster, subnet, rank, loaded_of, MEASURE_LATENCY),
                         node_median(cluster, subnet, rank, best_of, MEASURE_BANDWIDTH)};
}

static bool is_past(const struct cluster_pair *pair, const struct threshold *thresholds,
                    enum measure measure)
{
    double best = best_of(pair, measure);
    return measure == MEASURE_LATENCY ? best > thresholds[measure].limit
                                      : best < thresholds[measure].limit;
}

static void confirm(struct cluster_state *cluster, size_t subnet,
                    const struct threshold *thresholds)
{
    for (size_t from = 0; from < cluster->hosts.count; from++) {
        for (size_t to = 0; to < cluster->hosts.count; to++) {
            struct cluster_pair *pair = comparable(cluster, subnet, from, to);
            if (!pair || pair_is_outlier(pair))
                continue;
            pair->slow = is_past(pair, thresholds, MEASURE_LATENCY);
            pair->narrow = is_past(pair, thresholds, MEASURE_BANDWIDTH);
        }
    }
}

bool outliers_check(struct cluster_state *cluster, size_t subnet, bool rounds[CLUSTER_MAX_NODES])
{
    const struct cluster_options *options = &cluster->options->cluster;
    struct threshold thresholds[MEASURES];
    size_t positions[CLUSTER_MAX_NODES], count = cluster_positions(cluster, subnet, positions);
    bool found = false;
    outliers_measure(cluster, subnet, thresholds);
    for (size_t round = 0; round < CLUSTER_MAX_NODES; round++)
        rounds[round] = false;
    for (size_t from = 0; from < cluster->hosts.count; from++) {
        for (size_t to = 0; to < cluster->hosts.count; to++) {
            const struct cluster_pair *pair = comparable(cluster, subnet, from, to);
            if (!pair || pair_is_outlier(pair) || pair->tests > options->retests ||
                !(is_past(pair, thresholds, MEASURE_LATENCY) ||
                  is_past(pair, thresholds, MEASURE_BANDWIDTH)))
                continue;
            size_t round =
                schedule_round_of(options->pattern, count, positions[from], positions[to]);
            if (round != SCHEDULE_NEVER)
                found = rounds[round] = true;
        }
    }
    /* Here a bad node's rounds may have no good pair to show the noise. */
    if (found && (options->pattern == PATTERN_ONE_TO_ONE || has_three_nodes(cluster, subnet)))
        memset(rounds, true, schedule_rounds(options->pattern, count));
    if (!found)
        confirm(cluster, subnet, thresholds);
    return found;
}
