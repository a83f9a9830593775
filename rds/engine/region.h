/* An endpoint's regions, and the keys by which peers reach them. */
#pragma once

#include "rds/engine/engine.h"
#include "rds/transport/memory.h"

#define REGION_ACCESS (URDS_REGION_READ | URDS_REGION_WRITE)

struct urds_region {
    uint32_t key; /* 0 if it has none. It comes first, so that the tree can compare a bare key */
    bool once;
    uint32_t users; /* local buffers of transfers that have not ended */
    struct engine *engine;
    struct cds_list_head node;
    /* If peers may reach the region, local buffers in it use a second registration, made at first
     * need. Some devices cannot use the first locally, and a use-once key may end at any moment. */
    struct registration shared, private;
};

/* These fail through explain(). */
/* The caller has checked the arguments. */
int region_create(struct engine *engine, void *memory, size_t length, unsigned flags,
                  struct urds_region **made);
/* Gives the region a key, unless it has a valid one. */
int region_renew(struct urds_region *region);
/* Registers the memory with the device, if there is one and that has not been done yet. */
int region_register_memory(struct engine *engine, struct registration *registration);

void region_destroy(struct urds_region *region);
void regions_destroy(struct engine *engine);
/* Returns 0 if the region has no key. */
uint64_t region_cookie(const struct urds_region *region);
/* Returns the memory if the key grants this access to the whole range, and otherwise NULL. */
uint8_t *region_resolve(const struct engine *engine, uint32_t key, uint64_t address,
                        uint32_t length, unsigned access);
/* The message of a transfer that used this key has arrived. */
void region_key_used(struct engine *engine, uint32_t key);

static inline struct registration *region_for_buffers(struct urds_region *region)
{
    return region->shared.access ? &region->private : &region->shared;
}
