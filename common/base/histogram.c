#include "common/base/histogram.h"

#include <math.h>

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++)
        into->buckets[i] += from->buckets[i];
    into->count += from->count;
    into->sum += from->sum;
    if (from->max > into->max)
        into->max = from->max;
    if (from->inverted_min > into->inverted_min)
        into->inverted_min = from->inverted_min;
}

uint64_t histogram_bucket_value(unsigned bucket)
{
    if (bucket < 2 * HISTOGRAM_STEPS)
        return bucket;
    unsigned shift = bucket / HISTOGRAM_STEPS - 1;
    uint64_t lowest = (uint64_t)(bucket - shift * HISTOGRAM_STEPS) << shift;
    return lowest + (UINT64_C(1) << (shift - 1));
}

uint64_t histogram_min(const struct histogram *histogram)
{
    return histogram->count ? ~histogram->inverted_min : 0;
}

static uint64_t within_extremes(const struct histogram *histogram, uint64_t value)
{
    if (value < histogram_min(histogram))
        return histogram_min(histogram);
    return value < histogram->max ? value : histogram->max;
}

uint64_t histogram_percentile(const struct histogram *histogram, double percent)
{
    /* The factor keeps a rounding error, as in 99.9% of 1000, from raising the rank by one. */
    double rank = ceil(percent / 100 * (double)histogram->count * (1 - 1e-14));
    if (rank >= (double)histogram->count)
        return histogram->max;
    if (rank <= 1)
        return histogram_min(histogram);

    uint64_t seen = 0;
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++) {
        seen += histogram->buckets[i];
        if ((double)seen >= rank)
            return within_extremes(histogram, histogram_bucket_value(i));
    }
    return histogram->max;
}
