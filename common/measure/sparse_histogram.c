#include "common/measure/sparse_histogram.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define FIRST_ROOM 4U

_Static_assert(HISTOGRAM_BUCKETS <= 1U << 12, "a bucket's index must fit in its bit field");

/* The position of the first bucket whose index is not below this one. */
static uint32_t position_of(const struct sparse_histogram *histogram, unsigned index)
{
    uint32_t low = 0, high = histogram->used;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (histogram->buckets[middle].index < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool insert_bucket(struct sparse_histogram *histogram, uint32_t position, unsigned index)
{
    if (histogram->used == histogram->room) {
        uint32_t room = MAX(2 * histogram->room, FIRST_ROOM);
        struct sparse_bucket *grown = reallocarray(histogram->buckets, room, sizeof(*grown));
        if (!grown)
            return false;
        histogram->buckets = grown;
        histogram->room = room;
    }
    struct sparse_bucket *bucket = &histogram->buckets[position];
    memmove(bucket + 1, bucket, (histogram->used++ - position) * sizeof(*bucket));
    *bucket = (struct sparse_bucket){.index = index & 0xfffU};
    return true;
}

bool sparse_histogram_add(struct sparse_histogram *histogram, uint64_t ns)
{
    unsigned index = histogram_bucket(ns);
    uint32_t position = position_of(histogram, index);
    bool exists = position < histogram->used && histogram->buckets[position].index == index;
    if (!exists && !insert_bucket(histogram, position, index))
        return false;
    histogram->buckets[position].count++;
    histogram->min = histogram->count++ ? MIN(histogram->min, ns) : ns;
    histogram->max = MAX(histogram->max, ns);
    histogram->sum += ns;
    return true;
}

void sparse_histogram_merge(struct histogram *into, const struct sparse_histogram *from)
{
    if (!from->count)
        return;
    for (uint32_t i = 0; i < from->used; i++)
        into->buckets[from->buckets[i].index] += from->buckets[i].count;
    into->count += from->count;
    into->sum += from->sum;
    into->max = MAX(into->max, from->max);
    into->inverted_min = MAX(into->inverted_min, ~from->min);
}

void sparse_histogram_free(struct sparse_histogram *histogram)
{
    free(histogram->buckets);
    *histogram = (struct sparse_histogram){0};
}
