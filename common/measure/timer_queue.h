/* A fixed set of timers, numbered from 0. Finding the earliest takes constant time, and changing
 * one takes time in the logarithm of their number. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

struct queued_timer {
    int64_t due_ns; /* INT64_MAX means never */
    size_t index;
};

/* A tournament tree: node count + i is timer i, and node n is the earlier of nodes 2n and 2n + 1.
 */
struct timer_queue {
    struct queued_timer *nodes;
    size_t count;
};

/* count is at least 1. Set every timer before asking for the first. False means out of memory. */
static inline bool timer_queue_init(struct timer_queue *queue, size_t count)
{
    *queue = (struct timer_queue){calloc(2 * count, sizeof(*queue->nodes)), count};
    return queue->nodes != NULL;
}

static inline void timer_queue_free(struct timer_queue *queue)
{
    free(queue->nodes);
    queue->nodes = NULL;
}

static inline void timer_queue_set(struct timer_queue *queue, size_t index, int64_t due_ns)
{
    struct queued_timer *nodes = queue->nodes;
    size_t node = queue->count + index;
    nodes[node] = (struct queued_timer){due_ns, index};
    while ((node /= 2) > 0)
        nodes[node] = nodes[2 * node + (nodes[2 * node + 1].due_ns < nodes[2 * node].due_ns)];
}

static inline struct queued_timer timer_queue_first(const struct timer_queue *queue)
{
    return queue->nodes[1];
}
