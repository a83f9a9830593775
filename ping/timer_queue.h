/* Which of many runs is due first. A change costs the logarithm of their number. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

struct agenda_item {
    int64_t due_ns; /* INT64_MAX: never */
    size_t index;
};

/* A tournament: node count + i is item i, and node n is the earlier of nodes 2n and 2n + 1. */
struct agenda {
    struct agenda_item *nodes;
    size_t count;
};

/* count is at least 1. Set every item before asking for the first; free nodes at the end. */
static inline bool agenda_init(struct agenda *agenda, size_t count)
{
    *agenda = (struct agenda){calloc(2 * count, sizeof(*agenda->nodes)), count};
    return agenda->nodes != NULL;
}

static inline void agenda_set(struct agenda *agenda, size_t index, int64_t due_ns)
{
    struct agenda_item *nodes = agenda->nodes;
    size_t node = agenda->count + index;
    nodes[node] = (struct agenda_item){due_ns, index};
    while ((node /= 2) > 0)
        nodes[node] = nodes[2 * node + (nodes[2 * node + 1].due_ns < nodes[2 * node].due_ns)];
}

static inline struct agenda_item agenda_first(const struct agenda *agenda)
{
    return agenda->nodes[1];
}
