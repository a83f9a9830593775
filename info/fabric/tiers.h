/* Sorts the switches into tiers, and each tier so that few links cross. */
#pragma once

#include "common/topology/inventory.h"

struct tier_place {
    uint32_t tier;   /* 0 for a switch with hosts, and one more for each link away from those */
    uint32_t column; /* its place in the tier */
};

struct tiers {
    struct tier_place *of; /* by node; only those of switches are set */
    uint32_t *sizes, count;
};

/* Returns false without memory. Either way the caller frees them. */
bool tiers_find(struct tiers *tiers, const struct inventory *inventory);
void tiers_free(struct tiers *tiers);
