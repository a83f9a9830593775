/* A distribution of times in nanoseconds. It has a fixed size and no pointers, so it can be in
 * memory that processes share. A zeroed histogram is empty. It has one writer at a time.
 *
 * Values below 128 have a bucket each. Each higher power of two, up to 2^64, is divided into 64
 * buckets, so the middle of a bucket is within 0.8% of every value in it. */
#pragma once

#include <stdint.h>

#define HISTOGRAM_STEP_BITS 6U
#define HISTOGRAM_STEPS (1U << HISTOGRAM_STEP_BITS)
#define HISTOGRAM_BUCKETS ((65U - HISTOGRAM_STEP_BITS) * HISTOGRAM_STEPS)

struct histogram {
    uint64_t count, sum, max;
    uint64_t inverted_min; /* ~min, so that 0 stands for "none yet" */
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

static inline unsigned histogram_bucket(uint64_t ns)
{
    unsigned shift = 63U - HISTOGRAM_STEP_BITS - (unsigned)__builtin_clzll(ns | HISTOGRAM_STEPS);
    return shift * HISTOGRAM_STEPS + (unsigned)(ns >> shift);
}

/* Adds the same value several times. times is at least 1. */
static inline void histogram_add_many(struct histogram *histogram, uint64_t ns, uint64_t times)
{
    histogram->buckets[histogram_bucket(ns)] += times;
    histogram->count += times;
    histogram->sum += ns * times;
    if (ns > histogram->max)
        histogram->max = ns;
    if (~ns > histogram->inverted_min)
        histogram->inverted_min = ~ns;
}

static inline void histogram_add(struct histogram *histogram, uint64_t ns)
{
    histogram_add_many(histogram, ns, 1);
}

void histogram_merge(struct histogram *into, const struct histogram *from);
/* The middle of a bucket, which represents all the values in it. */
uint64_t histogram_bucket_value(unsigned bucket);

/* These give 0 for an empty histogram: check count first. The minimum is exact. */
uint64_t histogram_min(const struct histogram *histogram);
/* The least value that this percentage (0 to 100) of the samples does not exceed. */
uint64_t histogram_percentile(const struct histogram *histogram, double percent);
