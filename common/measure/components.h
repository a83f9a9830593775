/* Sets of hosts that are joined by good paths: a union-find over an array with an entry a host. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline void components_init(uint32_t *parents, size_t host_count)
{
    for (size_t host = 0; host < host_count; host++)
        parents[host] = (uint32_t)host;
}

/* The host that stands for this one's set. */
static inline uint32_t component_of(uint32_t *parents, uint32_t host)
{
    while (parents[host] != host)
        host = parents[host] = parents[parents[host]];
    return host;
}

/* Returns whether the two were in different sets. */
static inline bool components_join(uint32_t *parents, uint32_t a, uint32_t b)
{
    uint32_t first = component_of(parents, a), second = component_of(parents, b);
    parents[first] = second;
    return first != second;
}
