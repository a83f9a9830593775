#include "rds/engine/region.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include "rds/base/cookie.h"
#include "rds/base/error.h"

/* At most one of an endpoint's transports has a device. Its keys then serve the others too. */
static struct transport *device_transport(const struct engine *engine)
{
    for (unsigned i = 0; i < engine->transport_count; i++)
        if (engine->transports[i]->ops->memory)
            return engine->transports[i];
    return NULL;
}

int region_register_memory(struct engine *engine, struct registration *registration)
{
    struct transport *transport = registration->handle ? NULL : device_transport(engine);

    return transport ? transport->ops->memory->reg_mr(transport, registration) : 0;
}

static void deregister(const struct engine *engine, struct registration *registration)
{
    if (registration->handle)
        device_transport(engine)->ops->memory->dereg_mr(registration);
}

static int compare_keys(const void *first, const void *second)
{
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;

    return (a > b) - (a < b);
}

static struct urds_region *find(const struct engine *engine, uint32_t key)
{
    struct urds_region **found = tfind(&key, &engine->regions_by_key, compare_keys);

    return found ? *found : NULL;
}

static void forget_key(struct urds_region *region)
{
    if (region->key)
        tdelete(region, &region->engine->regions_by_key, compare_keys);
    region->key = 0;
}

static void invalidate_key(struct urds_region *region)
{
    forget_key(region);
    deregister(region->engine, &region->shared);
}

/* A key is valid only as long as the device that made it exists. */
static bool has_key(const struct urds_region *region)
{
    return region->key && (region->shared.handle || !device_transport(region->engine));
}

static uint32_t unused_key(struct engine *engine)
{
    uint32_t key;

    do
        key = (uint32_t)engine_random(engine);
    while (!key || find(engine, key));
    return key;
}

int region_renew(struct urds_region *region)
{
    struct engine *engine = region->engine;

    if (has_key(region))
        return 0;
    forget_key(region);

    int result = region_register_memory(engine, &region->shared);

    if (result)
        return result;

    uint32_t key = region->shared.handle ? region->shared.key : unused_key(engine);
    struct urds_region *former = find(engine, key); /* from a device that has gone */

    if (former)
        forget_key(former);
    region->key = key;
    if (tsearch(region, &engine->regions_by_key, compare_keys))
        return 0;
    region->key = 0;
    return explain(-ENOMEM, "no memory for a region's key");
}

int region_create(struct engine *engine, void *memory, size_t length, unsigned flags,
                  struct urds_region **made)
{
    struct urds_region *region = malloc(sizeof(*region));

    if (!region)
        return explain(-ENOMEM, "no memory for a region");

    const struct registration whole = {
        .memory = memory,
        .length = (uint32_t)length,
        .address = cookie_address_of(memory),
        .relaxed = flags & URDS_REGION_RELAXED,
    };

    *region = (struct urds_region){
        .once = flags & URDS_REGION_ONCE, .engine = engine, .shared = whole, .private = whole};
    region->shared.access = flags & REGION_ACCESS;
    cds_list_add(&region->node, &engine->regions);

    int result = region->shared.access ? region_renew(region)
                                       : region_register_memory(engine, &region->shared);

    if (result)
        region_destroy(region);
    else
        *made = region;
    return result;
}

void region_destroy(struct urds_region *region)
{
    invalidate_key(region);
    deregister(region->engine, &region->private);
    cds_list_del(&region->node);
    free(region);
}

void regions_destroy(struct engine *engine)
{
    struct urds_region *region, *next;

    cds_list_for_each_entry_safe(region, next, &engine->regions, node)
        region_destroy(region);
}

uint64_t region_cookie(const struct urds_region *region)
{
    return has_key(region) ? cookie_make(region->key, region->shared.address) : 0;
}

uint8_t *region_resolve(const struct engine *engine, uint32_t key, uint64_t address,
                        uint32_t length, unsigned access)
{
    const struct urds_region *region = find(engine, key);

    if (!region || !has_key(region) || !(region->shared.access & access))
        return NULL;

    /* An address below the region wraps around to a huge offset, and is refused. */
    uint64_t offset = address - region->shared.address;

    if (offset > region->shared.length || length > region->shared.length - offset)
        return NULL;
    return region->shared.memory + offset;
}

void region_key_used(struct engine *engine, uint32_t key)
{
    struct urds_region *region = find(engine, key);

    if (region && region->once)
        invalidate_key(region);
}
