/* Regions that kernels reach through the gateway.
 *
 * The gateway cannot register another process's memory, so it registers a copy in the stage. The
 * program and a peer may be using different parts of a region at once. A twin therefore remembers
 * what both copies last agreed on, and only bytes that differ from it are carried across. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "rds/backend/relayed/client.h"
#include "rds/base/error.h"

#define BLOCK 256U

struct span *client_take_span(struct client *client, size_t length)
{
    unsigned order = (unsigned)__builtin_ctz((unsigned)getpagesize());

    while (1ULL << order < length)
        order++;

    struct span *span = client->free_spans[order];

    if (span) {
        client->free_spans[order] = span->next_free;
    } else if (relay_bounce_holds(client->stage_used, 1ULL << order) &&
               (span = malloc(sizeof(*span)))) {
        *span = (struct span){.offset = client->stage_used, .order = order};
        client->stage_used += 1ULL << order;
    }
    if (!span)
        explain(-ENOMEM, "an endpoint's regions and transfers through a gateway are limited to "
                         "1 GiB in all; release some");
    return span;
}

void client_give_span(struct client *client, struct span *span)
{
    if (!span)
        return;
    span->next_free = client->free_spans[span->order];
    client->free_spans[span->order] = span;
}

static uint8_t *staged_bytes(const struct staged_region *region)
{
    return region->client->relay.bounce + region->span->offset;
}

static void carry_changes(const struct staged_region *region, uint8_t *to, const uint8_t *from)
{
    uint8_t *twin = region->twin;

    for (size_t start = 0; start < region->length; start += BLOCK) {
        size_t end = min_u64(start + BLOCK, region->length);

        if (!memcmp(from + start, twin + start, end - start))
            continue;
        for (size_t i = start; i < end; i++) {
            uint8_t byte = from[i];

            if (byte != twin[i])
                to[i] = twin[i] = byte;
        }
    }
}

static void fetch_changes(const struct staged_region *region)
{
    if (region->flags & URDS_REGION_WRITE)
        carry_changes(region, region->memory, staged_bytes(region));
}

static void notice_lost_keys(struct client *client)
{
    if (atomic_exchange(&client->relay.control->keys_lost, 0))
        client_forget_keys(client);
}

/* Without a key nobody else has the stage, so it is simply overwritten. */
static int get_key(struct staged_region *region)
{
    struct relay_reply answer;

    notice_lost_keys(region->client);
    memcpy(region->twin, region->memory, region->length);
    memcpy(staged_bytes(region), region->twin, region->length);

    int result = client_call(region->client,
                             (struct relay_call){.opcode = RELAY_REGISTER,
                                                 .bounce_offset = region->span->offset,
                                                 .length = region->length,
                                                 .region_flags = region->flags | RELAY_ANY_ADDRESS},
                             &answer);

    if (result)
        return result;
    region->key = answer.key;
    region->address = answer.address;
    return 0;
}

int client_publish_region(struct staged_region *region, bool renew)
{
    notice_lost_keys(region->client);
    if (region->key)
        carry_changes(region, staged_bytes(region), region->memory);
    return renew && !region->key ? get_key(region) : 0;
}

static void free_region(struct staged_region *region)
{
    client_give_span(region->client, region->span);
    cds_list_del(&region->node);
    free(region->twin);
    free(region);
}

static int stage(struct staged_region *region)
{
    region->twin = malloc(region->length);
    if (!region->twin)
        return explain(-ENOMEM, "no memory for a copy of a region of %zu bytes", region->length);
    region->span = client_take_span(region->client, region->length);
    return region->span ? get_key(region) : -ENOMEM;
}

int client_register(void *state, void *memory, size_t length, unsigned flags,
                    struct urds_region **made)
{
    struct client *client = state;
    int result = 0;

    if (client->attr.transport == URDS_TRANSPORT_TCP)
        return explain(-EOPNOTSUPP,
                       "kernel RDS has no remote memory over TCP; use an RDMA address");

    struct staged_region *region = malloc(sizeof(*region));

    if (!region)
        return explain(-ENOMEM, "no memory for a region");
    *region = (struct staged_region){
        .client = client, .memory = memory, .length = length, .flags = flags};
    cds_list_add_tail(&region->node, &client->regions);
    if (flags && (result = stage(region)))
        free_region(region);
    else
        *made = (struct urds_region *)region;
    return result;
}

int client_release(void *state, struct urds_region *given)
{
    struct client *client = state;
    struct staged_region *region = (struct staged_region *)given;

    if (!region || region->client != client)
        return explain(-EINVAL, "the region is not this endpoint's");
    client_collect_notices(client);
    if (region->users)
        return explain(-EBUSY, "%u buffers in the region belong to transfers that have not ended",
                       region->users);

    const struct relay_call call = {.opcode = RELAY_RELEASE, .key = region->key};
    bool still_exposed = region->key && client_call(client, call, NULL) == -ETIMEDOUT;

    if (region->key)
        fetch_changes(region);
    if (still_exposed) { /* so that part of the stage is never used again */
        free(region->span);
        region->span = NULL;
    }
    free_region(region);
    return 0;
}

void client_key_used(struct client *client, uint32_t key)
{
    struct staged_region *region;

    cds_list_for_each_entry(region, &client->regions, node) {
        if (region->key == key) {
            fetch_changes(region);
            if (region->flags & URDS_REGION_ONCE)
                region->key = 0;
            return;
        }
    }
}

/* Messages that are still unread may speak of what peers wrote before the gateway went. */
void client_forget_keys(struct client *client)
{
    struct staged_region *region;

    cds_list_for_each_entry(region, &client->regions, node) {
        if (region->key)
            fetch_changes(region);
        region->key = 0;
    }
}

void client_free_regions(struct client *client)
{
    struct staged_region *region, *next;
    struct span *span;

    cds_list_for_each_entry_safe(region, next, &client->regions, node)
        free_region(region);
    for (size_t i = 0; i < STAGE_CLASSES; i++) {
        while ((span = client->free_spans[i])) {
            client->free_spans[i] = span->next_free;
            free(span);
        }
    }
}
