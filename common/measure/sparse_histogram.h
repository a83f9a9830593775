/* A histogram that stores only the buckets in use. A struct histogram takes 30 KB, which is too
 * much for each of thousands of targets. A zeroed sparse histogram is empty. */
#pragma once

#include <stdbool.h>

#include "common/base/histogram.h"

struct sparse_histogram {
    uint64_t count, sum, min, max;
    struct sparse_bucket {
        uint64_t index : 12, count : 52;
    } * buckets; /* in order of index */
    uint32_t used, room;
};

/* Returns false, and adds nothing, if there is no memory for a new bucket. */
bool sparse_histogram_add(struct sparse_histogram *histogram, uint64_t ns);
/* Adds the samples to a full histogram, from which percentiles can be read. */
void sparse_histogram_merge(struct histogram *into, const struct sparse_histogram *from);
void sparse_histogram_free(struct sparse_histogram *histogram);
