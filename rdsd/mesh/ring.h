/* Who probes whom. Every node works this out from the list alone, and they all agree.
 *
 * The hosts stand in a ring, in the order of a hash of their names. So neighbours are seldom in one
 * rack, the order of the file does not matter, and a new host changes the peers of only a few. Each
 * node watches the next RING_WATCHED all the time, and visits all the others in turn. */
#pragma once

#include <stdint.h>

#include "common/cli/hosts.h"

#define RING_WATCHED 8U

void ring_sort(struct hosts *hosts);
/* The place of a name in a sorted ring. For one that is not listed, the place before its own. */
size_t ring_place(const struct hosts *ring, const char *name);

/* The place that is so many steps on, passing over the start. In a small ring several steps lead to
 * one place, so a node sends as many probes there as in a large one. At any one step, no two nodes
 * have the same peer. */
static inline size_t ring_step(size_t count, size_t start, uint64_t step)
{
    return count < 2 ? 0 : (size_t)((start + 1 + step % (count - 1)) % count);
}
