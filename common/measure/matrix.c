#include "common/measure/matrix.h"

#include <math.h>
#include <stdlib.h>

#include "common/measure/quantile.h"

#define FIRST_SLOTS 64U

void matrix_free(struct matrix *matrix)
{
    free(matrix->pairs);
    free(matrix->index);
    *matrix = (struct matrix){0};
}

/* The slot that holds the pair, or else the empty one in which it belongs. */
static uint32_t *slot_of(const struct matrix *matrix, size_t subnet, size_t from, size_t to)
{
    uint64_t key = ((uint64_t)subnet << 32 | from << 16 | to) * UINT64_C(0x9e3779b97f4a7c15);
    key = (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    for (size_t at = (size_t)(key >> 32);; at++) {
        uint32_t *slot = &matrix->index[at & (matrix->slots - 1)];
        const struct matrix_pair *pair = *slot ? &matrix->pairs[*slot - 1] : NULL;
        if (!pair || (pair->from == from && pair->to == to && pair->subnet == subnet))
            return slot;
    }
}

struct matrix_pair *matrix_find(const struct matrix *matrix, size_t subnet, size_t from, size_t to)
{
    uint32_t place = matrix->count ? *slot_of(matrix, subnet, from, to) : 0;
    return place ? &matrix->pairs[place - 1] : NULL;
}

/* The index is kept at most half full. */
static bool grow(struct matrix *matrix)
{
    size_t slots = matrix->slots ? 2 * matrix->slots : FIRST_SLOTS;
    struct matrix_pair *pairs = reallocarray(matrix->pairs, slots / 2, sizeof(*pairs));
    if (!pairs)
        return false;
    matrix->pairs = pairs;
    uint32_t *index = calloc(slots, sizeof(*index));
    if (!index)
        return false;
    free(matrix->index);
    matrix->index = index;
    matrix->slots = slots;
    for (size_t i = 0; i < matrix->count; i++)
        *slot_of(matrix, pairs[i].subnet, pairs[i].from, pairs[i].to) = (uint32_t)i + 1;
    return true;
}

static void forget_tests(struct matrix_pair *pair)
{
    pair->tests = 0;
    for (enum metric metric = 0; metric < METRICS; metric++)
        pair->of[metric] = pair->worst[metric] = NAN;
}

struct matrix_pair *matrix_add(struct matrix *matrix, size_t subnet, size_t from, size_t to)
{
    struct matrix_pair *pair = matrix_find(matrix, subnet, from, to);
    if (pair)
        return pair;
    if ((!matrix->pairs || matrix->count == matrix->slots / 2) && !grow(matrix))
        return NULL;
    pair = &matrix->pairs[matrix->count++];
    *pair =
        (struct matrix_pair){.from = (uint16_t)from, .to = (uint16_t)to, .subnet = (uint8_t)subnet};
    forget_tests(pair);
    *slot_of(matrix, subnet, from, to) = (uint32_t)matrix->count;
    return pair;
}

void matrix_pair_add_test(struct matrix_pair *pair, uint32_t lap, const float figures[METRICS])
{
    if (pair->outliers)
        return;
    if (pair->lap != lap)
        forget_tests(pair);
    pair->lap = lap;
    if (pair->tests < UINT8_MAX)
        pair->tests++;
    pair->of[METRIC_RTT] = fminf(pair->of[METRIC_RTT], figures[METRIC_RTT]);
    pair->worst[METRIC_RTT] = fmaxf(pair->worst[METRIC_RTT], figures[METRIC_RTT]);
    pair->of[METRIC_BANDWIDTH] = fmaxf(pair->of[METRIC_BANDWIDTH], figures[METRIC_BANDWIDTH]);
    pair->worst[METRIC_BANDWIDTH] = fminf(pair->worst[METRIC_BANDWIDTH], figures[METRIC_BANDWIDTH]);
    if (!isnan(figures[METRIC_LOADED_RTT]))
        pair->of[METRIC_LOADED_RTT] = figures[METRIC_LOADED_RTT];
}

static bool has_figure(const struct matrix_pair *pair, size_t subnet, enum metric metric)
{
    return (subnet == MATRIX_ALL_SUBNETS || pair->subnet == subnet) && !isnan(pair->of[metric]);
}

static double median_of(float *values, size_t count)
{
    quantile_sort(values, count);
    return quantile_median(values, count);
}

double matrix_median(const struct matrix *matrix, size_t subnet, enum metric metric)
{
    size_t count = 0;
    float *values = calloc(matrix->count + 1, sizeof(*values));
    for (size_t i = 0; values && i < matrix->count; i++)
        if (has_figure(&matrix->pairs[i], subnet, metric))
            values[count++] = matrix->pairs[i].of[metric];
    double median = median_of(values, count);
    free(values);
    return median;
}

/* Gives each node a slice of the values, with its figures. Node i's slice ends at ends[i]. */
static void group_by_node(const struct matrix *matrix, size_t subnet, enum metric metric,
                          size_t node_count, float *values, size_t *ends)
{
    for (size_t node = 0; node <= node_count; node++)
        ends[node] = 0;
    for (size_t i = 0; i < matrix->count; i++) {
        const struct matrix_pair *pair = &matrix->pairs[i];
        ends[pair->from + 1] += has_figure(pair, subnet, metric);
        ends[pair->to + 1] += has_figure(pair, subnet, metric);
    }
    for (size_t node = 0; node < node_count; node++)
        ends[node + 1] += ends[node];
    for (size_t i = 0; i < matrix->count; i++) {
        const struct matrix_pair *pair = &matrix->pairs[i];
        if (!has_figure(pair, subnet, metric))
            continue;
        values[ends[pair->from]++] = pair->of[metric];
        values[ends[pair->to]++] = pair->of[metric];
    }
}

struct node_medians *matrix_node_medians(const struct matrix *matrix, size_t subnet,
                                         size_t node_count)
{
    float *values = calloc(2 * matrix->count + 1, sizeof(*values));
    size_t *ends = calloc(node_count + 1, sizeof(*ends));
    struct node_medians *medians = values && ends ? calloc(node_count + 1, sizeof(*medians)) : NULL;
    for (enum metric metric = 0; medians && metric < METRICS; metric++) {
        group_by_node(matrix, subnet, metric, node_count, values, ends);
        for (size_t node = 0, start = 0; node < node_count; start = ends[node++])
            medians[node].of[metric] = median_of(values + start, ends[node] - start);
    }
    free(values);
    free(ends);
    return medians;
}
