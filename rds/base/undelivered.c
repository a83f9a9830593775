#include "rds/base/undelivered.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "rds/base/util.h"

#define MIN_LIMIT 4096U

static int compare_addresses(const void *first, const void *second)
{
    return memcmp(first, second, sizeof(struct urds_addr));
}

void undelivered_add(struct undelivered *set, const struct urds_addr *peer, uint32_t max_peers)
{
    if (tfind(peer, &set->peers, compare_addresses))
        return;

    struct urds_addr *copy =
        set->count < max_u32(MIN_LIMIT, max_peers) ? malloc(sizeof(*copy)) : NULL;

    if (copy)
        *copy = *peer;
    if (copy && tsearch(copy, &set->peers, compare_addresses)) {
        set->count++;
        return;
    }
    free(copy);
    set->overflowed = true;
}

static bool take_all(struct undelivered *set)
{
    bool any = set->count || set->overflowed;

    tdestroy(set->peers, free);
    *set = (struct undelivered){0};
    return any;
}

bool undelivered_take(struct undelivered *set, const struct urds_addr *peer)
{
    if (!peer)
        return take_all(set);

    struct urds_addr **found = tfind(peer, &set->peers, compare_addresses);

    if (!found)
        return set->overflowed;

    struct urds_addr *copy = *found;

    tdelete(copy, &set->peers, compare_addresses);
    free(copy);
    set->count--;
    return true;
}
