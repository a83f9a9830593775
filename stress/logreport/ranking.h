/* The few worst of any number of things, in one pass. */
#pragma once

#include <stddef.h>

#define RANKING_MAX 256U

struct ranking {
    size_t room; /* set by the caller, up to RANKING_MAX */
    size_t count, left_out;
    struct ranked {
        double badness;
        const void *item, *owner;
    } of[RANKING_MAX + 1];
};

/* Entries that are equally bad stay in the order in which they were added. */
static inline void ranking_add(struct ranking *ranking, struct ranked entry)
{
    size_t at = ranking->count;
    for (; at && ranking->of[at - 1].badness < entry.badness; at--)
        ranking->of[at] = ranking->of[at - 1];
    ranking->of[at] = entry;
    if (ranking->count < ranking->room)
        ranking->count++;
    else
        ranking->left_out++;
}
