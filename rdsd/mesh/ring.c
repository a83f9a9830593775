#include "rdsd/mesh/ring.h"

#include <stdlib.h>
#include <strings.h>

#include "common/base/hash.h"

/* Nodes of different versions must agree on this, so it can never change. The bits are mixed
 * further, because names that differ only in their last digit would otherwise stay together. */
static uint64_t hash_of(const char *name)
{
    uint64_t hash = hash_text(name, true);
    hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}

static int name_order(const char *a, const char *b)
{
    uint64_t first = hash_of(a), second = hash_of(b);
    return first == second ? strcasecmp(a, b) : (first > second) - (first < second);
}

static int compare_names(const void *a, const void *b)
{
    return name_order(*(char *const *)a, *(char *const *)b);
}

void ring_sort(struct hosts *hosts)
{
    qsort(hosts->names, hosts->count, sizeof(char *), compare_names);
}

size_t ring_place(const struct hosts *ring, const char *name)
{
    size_t after = 0;
    while (after < ring->count && name_order(ring->names[after], name) <= 0)
        after++;
    return (after ?: ring->count) - 1;
}
