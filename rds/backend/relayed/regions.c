/* Regions that kernel peers reach through the gateway.
 *
 * The gateway cannot register another process's memory, so it registers a copy in a bounce buffer.
 * The program and a peer may be writing to different parts of a region at the same time, so neither
 * copy may simply overwrite the other. A third, shadow copy holds the bytes on which the two last
 * agreed, and only bytes that differ from the shadow are copied across. */
#include <unistd.h>

#include "rds/backend/relayed/endpoint.h"

#define COMPARE_BLOCK 256U

struct bounce_buffer *bounce_alloc(struct relayed_endpoint *client, size_t length)
{
    unsigned order = (unsigned)__builtin_ctz((unsigned)getpagesize());

    while (1ULL << order < length)
        order++;

    struct bounce_buffer *bounce = client->free_bounce[order];

    if (bounce) {
        client->free_bounce[order] = bounce->next_free;
    } else if (relay_bounce_holds(client->bounce_used, 1ULL << order) &&
               (bounce = malloc(sizeof(*bounce)))) {
        *bounce = (struct bounce_buffer){.offset = client->bounce_used, .order = order};
        client->bounce_used += 1ULL << order;
    }
    if (!bounce)
        explain(-ENOMEM, "an endpoint's regions and transfers through a gateway are limited to "
                         "1 GiB in all; release some");
    return bounce;
}

void bounce_free(struct relayed_endpoint *client, struct bounce_buffer *bounce)
{
    if (!bounce)
        return;
    bounce->next_free = client->free_bounce[bounce->order];
    client->free_bounce[bounce->order] = bounce;
}

static struct relayed_endpoint *client_of(const struct relayed_region *region)
{
    return relayed_of(region->base.endpoint);
}

static uint8_t *bounce_bytes(const struct relayed_region *region)
{
    return client_of(region)->relay.bounce + region->bounce->offset;
}

static void copy_changes(const struct relayed_region *region, uint8_t *to, const uint8_t *from)
{
    uint8_t *shadow = region->shadow;

    for (size_t start = 0; start < region->base.length; start += COMPARE_BLOCK) {
        size_t end = min_u64(start + COMPARE_BLOCK, region->base.length);

        if (!memcmp(from + start, shadow + start, end - start))
            continue;
        for (size_t i = start; i < end; i++) {
            uint8_t byte = from[i];

            if (byte != shadow[i])
                to[i] = shadow[i] = byte;
        }
    }
}

static void fetch_changes(const struct relayed_region *region)
{
    if (region->base.flags & URDS_REGION_WRITE)
        copy_changes(region, region->base.memory, bounce_bytes(region));
}

static void notice_lost_keys(struct relayed_endpoint *client)
{
    if (atomic_exchange(&client->relay.control->keys_lost, 0))
        relayed_forget_keys(client);
}

/* While the region has no key, no peer can write to the bounce buffer, so it is overwritten whole.
 */
static int get_key(struct relayed_region *region)
{
    struct relay_reply reply;

    notice_lost_keys(client_of(region));
    memcpy(region->shadow, region->base.memory, region->base.length);
    memcpy(bounce_bytes(region), region->shadow, region->base.length);

    int result =
        relayed_call(client_of(region),
                     (struct relay_call){.opcode = RELAY_REGISTER,
                                         .bounce_offset = region->bounce->offset,
                                         .length = region->base.length,
                                         .region_flags = region->base.flags | RELAY_ANY_ADDRESS},
                     &reply);

    if (result)
        return result;
    region->key = reply.key;
    region->address = reply.address;
    return 0;
}

static void publish_changes(struct relayed_endpoint *client, const struct relayed_region *region)
{
    notice_lost_keys(client);
    if (region->key)
        copy_changes(region, bounce_bytes(region), region->base.memory);
}

int relayed_offer_region(struct relayed_endpoint *client, struct relayed_region *region)
{
    publish_changes(client, region);
    return region->key ? 0 : get_key(region);
}

/* The program may send the cookie in a payload, which offers the region without our knowing. */
uint64_t relayed_region_cookie(struct urds_endpoint *endpoint, const struct urds_region *given)
{
    const struct relayed_region *region =
        (struct relayed_region *)backend_region_of(endpoint, given);

    if (!region)
        return 0;
    publish_changes(relayed_of(endpoint), region);
    return relayed_cookie(region);
}

static void free_region(struct relayed_region *region)
{
    bounce_free(client_of(region), region->bounce);
    cds_list_del(&region->base.node);
    free(region->shadow);
    free(region);
}

static int make_copies(struct relayed_region *region)
{
    region->shadow = malloc(region->base.length);
    if (!region->shadow)
        return explain(-ENOMEM, "no memory for a copy of a region of %zu bytes",
                       region->base.length);
    region->bounce = bounce_alloc(client_of(region), region->base.length);
    return region->bounce ? get_key(region) : -ENOMEM;
}

int relayed_region_register(struct urds_endpoint *endpoint, void *memory, size_t length,
                            unsigned flags, struct urds_region **made)
{
    struct relayed_endpoint *client = relayed_of(endpoint);
    int result = 0;

    if (client->base.attr.transport == URDS_TRANSPORT_TCP)
        return explain(-EOPNOTSUPP,
                       "kernel RDS has no remote memory over TCP; use an RDMA address");

    struct relayed_region *region = malloc(sizeof(*region));

    if (!region)
        return explain(-ENOMEM, "no memory for a region");
    *region = (struct relayed_region){.base = {.endpoint = endpoint,
                                               .memory = memory,
                                               .length = length,
                                               .flags = flags & ~URDS_REGION_RELAXED}};
    cds_list_add_tail(&region->base.node, &client->regions);
    if (region->base.flags && (result = make_copies(region)))
        free_region(region);
    else
        *made = (struct urds_region *)region;
    return result;
}

int relayed_region_release(struct urds_endpoint *endpoint, struct urds_region *given)
{
    struct relayed_endpoint *client = relayed_of(endpoint);
    struct relayed_region *region = (struct relayed_region *)backend_region_of(endpoint, given);

    if (!region)
        return backend_refuse_foreign_region();
    relayed_collect_notices(client);
    if (region->base.users)
        return backend_refuse_busy_region(region->base.users);

    const struct relay_call call = {.opcode = RELAY_RELEASE, .key = region->key};
    bool still_exposed = region->key && relayed_call(client, call, NULL) == -ETIMEDOUT;

    if (region->key)
        fetch_changes(region);
    /* If the gateway did not answer, the key may still work, so the buffer is never used again. */
    if (still_exposed) {
        free(region->bounce);
        region->bounce = NULL;
    }
    free_region(region);
    return 0;
}

void relayed_key_used(struct relayed_endpoint *client, uint32_t key)
{
    struct relayed_region *region;

    cds_list_for_each_entry(region, &client->regions, base.node) {
        if (region->key == key) {
            fetch_changes(region);
            if (region->base.flags & URDS_REGION_ONCE)
                region->key = 0;
            return;
        }
    }
}

/* The changes are fetched first, because unread messages may refer to what peers have written. */
void relayed_forget_keys(struct relayed_endpoint *client)
{
    struct relayed_region *region;

    cds_list_for_each_entry(region, &client->regions, base.node) {
        if (region->key)
            fetch_changes(region);
        region->key = 0;
    }
}

void relayed_free_regions(struct relayed_endpoint *client)
{
    struct relayed_region *region, *next;
    struct bounce_buffer *bounce;

    cds_list_for_each_entry_safe(region, next, &client->regions, base.node)
        free_region(region);
    for (size_t i = 0; i < BOUNCE_SIZE_CLASSES; i++) {
        while ((bounce = client->free_bounce[i])) {
            client->free_bounce[i] = bounce->next_free;
            free(bounce);
        }
    }
}
