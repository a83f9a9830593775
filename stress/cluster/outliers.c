#include "stress/cluster/outliers.h"

#include <math.h>
#include <stdlib.h>

/* The range of three tests is about 1.7 standard deviations, so this allows about five. */
#define NOISE_ALLOWANCE 3
/* The very best of a million pairs is a freak, so the reference leaves this share aside. */
#define FREAK_SHARE 0.1

static void widen(struct spread *spread, double value, bool lower_is_better)
{
    float figure = (float)value;
    if (!(figure > 0))
        return;
    if (!(spread->best > 0) || (figure < spread->best) == lower_is_better)
        spread->best = figure;
    if (!(spread->worst > 0) || (figure > spread->worst) == lower_is_better)
        spread->worst = figure;
}

void pair_add_test(struct pair *pair, uint64_t lap, const struct test *test)
{
    if (pair_is_outlier(pair))
        return;
    if (pair->lap != (uint32_t)lap)
        *pair = (struct pair){.lap = (uint32_t)lap, .breaks = pair->breaks, .error = pair->error};
    if (pair->tests < UINT8_MAX)
        pair->tests++;
    widen(&pair->rtt_us, test->rtt_us, true);
    widen(&pair->bytes_per_s, test->bytes_per_s, false);
    if (test->loaded_rtt_us > 0)
        pair->loaded_rtt_us = (float)test->loaded_rtt_us;
}

static struct pair *comparable(const struct roll *roll, size_t lane, size_t from, size_t to)
{
    struct pair *pair = roll_pair(roll, lane, from, to);
    return pair && !pair->error && roll_is_sound(roll, lane, from) && roll_is_sound(roll, lane, to)
               ? pair
               : NULL;
}

/* Each of these gives NAN for a pair that lacks the figure. */
typedef float figure_of(const struct pair *pair, enum measure measure);

static const struct spread *spread_of(const struct pair *pair, enum measure measure)
{
    return measure == MEASURE_LATENCY ? &pair->rtt_us : &pair->bytes_per_s;
}

static float best_of(const struct pair *pair, enum measure measure)
{
    return spread_of(pair, measure)->best > 0 ? spread_of(pair, measure)->best : NAN;
}

static float noise_of(const struct pair *pair, enum measure measure)
{
    const struct spread *spread = spread_of(pair, measure);
    if (pair->tests < 2 || !(spread->best > 0 && spread->worst > 0))
        return NAN;
    return fmaxf(spread->best, spread->worst) / fminf(spread->best, spread->worst) - 1;
}

static float loaded_of(const struct pair *pair, enum measure measure)
{
    (void)measure;
    return pair->loaded_rtt_us > 0 ? pair->loaded_rtt_us : NAN;
}

static int compare(const void *a, const void *b)
{
    float first = *(const float *)a, second = *(const float *)b;
    return (first > second) - (first < second);
}

struct sorted {
    float *values;
    size_t count;
};

static void collect(struct sorted *into, const struct pair *pair, figure_of *figure,
                    enum measure measure)
{
    float value = pair ? figure(pair, measure) : NAN;
    if (!isnan(value))
        into->values[into->count++] = value;
}

static struct sorted sort_figures(const struct roll *roll, size_t lane, figure_of *figure,
                                  enum measure measure)
{
    size_t nodes = roll->hosts.count;
    struct sorted sorted = {.values = malloc(nodes * nodes * sizeof(float))};
    if (!sorted.values) {
        verdict_fail(&roll->nodes[roll->rank].reasons, "out of memory for comparing the pairs");
        return sorted;
    }
    for (size_t from = 0; from < nodes; from++)
        for (size_t to = 0; to < nodes; to++)
            collect(&sorted, comparable(roll, lane, from, to), figure, measure);
    qsort(sorted.values, sorted.count, sizeof(float), compare);
    return sorted;
}

/* The value that lies this share of the way up from the least, or down from the greatest. */
static double quantile(struct sorted sorted, double share, bool from_greatest)
{
    if (!sorted.count)
        return NAN;
    size_t index = (size_t)(share * (double)(sorted.count - 1));
    return sorted.values[from_greatest ? sorted.count - 1 - index : index];
}

static double median(const struct roll *roll, size_t lane, figure_of *figure, enum measure measure)
{
    struct sorted sorted = sort_figures(roll, lane, figure, measure);
    double value = quantile(sorted, 0.5, false);
    free(sorted.values);
    return value;
}

static double limit_of(const struct options *options, enum measure measure,
                       const struct yardstick *stick)
{
    double allowance = isnan(stick->noise) ? 0 : NOISE_ALLOWANCE * stick->noise;
    if (measure == MEASURE_LATENCY)
        return stick->reference * (options->cluster.latency_factor + allowance);
    if (options->plan.rate || pattern_shares_ports(options->cluster.pattern))
        return NAN;
    return stick->reference * options->cluster.bandwidth_percent / 100 / (1 + allowance);
}

void outliers_measure(const struct roll *roll, size_t lane, struct yardstick sticks[MEASURES])
{
    for (enum measure measure = 0; measure < MEASURES; measure++) {
        struct yardstick *stick = &sticks[measure];
        struct sorted sorted = sort_figures(roll, lane, best_of, measure);
        stick->median = quantile(sorted, 0.5, false);
        stick->reference = quantile(sorted, FREAK_SHARE, measure == MEASURE_BANDWIDTH);
        free(sorted.values);
        stick->noise = median(roll, lane, noise_of, measure);
        stick->limit = limit_of(roll->options, measure, stick);
    }
}

double outliers_loaded_median(const struct roll *roll, size_t lane)
{
    return median(roll, lane, loaded_of, MEASURE_LATENCY);
}

static double node_median(const struct roll *roll, size_t lane, size_t rank, figure_of *figure,
                          enum measure measure)
{
    float values[2 * CLUSTER_MAX_NODES];
    struct sorted sorted = {.values = values};
    for (size_t peer = 0; peer < roll->hosts.count; peer++) {
        collect(&sorted, roll_pair(roll, lane, rank, peer), figure, measure);
        collect(&sorted, roll_pair(roll, lane, peer, rank), figure, measure);
    }
    qsort(values, sorted.count, sizeof(float), compare);
    return quantile(sorted, 0.5, false);
}

struct test outliers_node_medians(const struct roll *roll, size_t lane, size_t rank)
{
    return (struct test){node_median(roll, lane, rank, best_of, MEASURE_LATENCY),
                         node_median(roll, lane, rank, loaded_of, MEASURE_LATENCY),
                         node_median(roll, lane, rank, best_of, MEASURE_BANDWIDTH)};
}

static bool is_past(const struct pair *pair, const struct yardstick *sticks, enum measure measure)
{
    double best = best_of(pair, measure);
    return measure == MEASURE_LATENCY ? best > sticks[measure].limit : best < sticks[measure].limit;
}

static void confirm(struct roll *roll, size_t lane, const struct yardstick *sticks)
{
    for (size_t from = 0; from < roll->hosts.count; from++) {
        for (size_t to = 0; to < roll->hosts.count; to++) {
            struct pair *pair = comparable(roll, lane, from, to);
            if (!pair || pair_is_outlier(pair))
                continue;
            pair->slow = is_past(pair, sticks, MEASURE_LATENCY);
            pair->narrow = is_past(pair, sticks, MEASURE_BANDWIDTH);
        }
    }
}

bool outliers_review(struct roll *roll, size_t lane, bool rounds[CLUSTER_MAX_NODES])
{
    const struct cluster_options *options = &roll->options->cluster;
    struct yardstick sticks[MEASURES];
    size_t places[CLUSTER_MAX_NODES], count = roll_places(roll, lane, places);
    bool found = false;
    outliers_measure(roll, lane, sticks);
    for (size_t round = 0; round < CLUSTER_MAX_NODES; round++)
        rounds[round] = false;
    for (size_t from = 0; from < roll->hosts.count; from++) {
        for (size_t to = 0; to < roll->hosts.count; to++) {
            const struct pair *pair = comparable(roll, lane, from, to);
            if (!pair || pair_is_outlier(pair) || pair->tests > options->retests ||
                !(is_past(pair, sticks, MEASURE_LATENCY) ||
                  is_past(pair, sticks, MEASURE_BANDWIDTH)))
                continue;
            size_t round = schedule_round_of(options->pattern, count, places[from], places[to]);
            if (round != SCHEDULE_NEVER)
                found = rounds[round] = true;
        }
    }
    if (!found)
        confirm(roll, lane, sticks);
    return found;
}
