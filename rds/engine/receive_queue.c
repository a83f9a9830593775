#include "rds/engine/receive_queue.h"

#include <string.h>

#include "rds/engine/receive.h"
#include "rds/engine/region.h"

/* The payload is already in place at the tail. */
static void queue_record(struct peer *peer, uint64_t sequence, uint32_t length)
{
    struct inbox *inbox = &peer->engine->inbox;
    struct inbox_record *record = (struct inbox_record *)inbox->chain.tail;

    record->from = peer->addr;
    record->sequence = sequence;
    record->cookie = 0;
    record->length = length;
    record->tos = peer->tos;
    inbox->newest = record;
    if (!inbox->count++)
        inbox->oldest = (struct cursor){.at = inbox->chain.tail, .block = inbox->chain.last};
    inbox->chain.tail += inbox_record_size(length);
    peer->engine->detour = true;
    note_arrival(peer, sequence, length);
}

bool inbox_copy(struct peer *peer, uint64_t sequence, const void *payload, uint32_t length)
{
    struct chain *chain = &peer->engine->inbox.chain;

    if (!chain_has_room(chain, inbox_record_size(length))) {
        struct block *block = pool_take(&peer->engine->pool, inbox_record_size(length), false);

        if (!block)
            return false;
        chain_append(chain, block);
    }
    memcpy(((struct inbox_record *)chain->tail)->payload, payload, length);
    queue_record(peer, sequence, length);
    return true;
}

void inbox_annotate(struct engine *engine, struct extension extension)
{
    engine->inbox.newest->cookie = extension.address;
    if (extension.key)
        region_spend(engine, extension.key);
}

static void resume_if_room(struct engine *engine)
{
    if (!cds_list_empty(&engine->awaiting_reader) && !inbox_is_full(engine))
        credits_resume(&engine->awaiting_reader);
}

void inbox_pop(struct engine *engine)
{
    struct inbox *inbox = &engine->inbox;
    const struct inbox_record *record = (const struct inbox_record *)inbox->oldest.at;

    cursor_advance(&inbox->oldest, &inbox->chain, inbox_record_size(record->length));
    inbox->count--;
    resume_if_room(engine);
}

void inbox_tidy(struct engine *engine)
{
    struct inbox *inbox = &engine->inbox;

    while (inbox->chain.first != inbox->oldest.block)
        chain_drop_first(&inbox->chain, &engine->pool);
    resume_if_room(engine);
}

static uint8_t *assembly_payload(struct block *block)
{
    return ((struct inbox_record *)block->data)->payload;
}

bool assembly_admit(struct peer *peer)
{
    struct engine *engine = peer->engine;
    struct assembly *assembly = &peer->assembly;

    if (engine->assembling_bytes + assembly->length > engine->config.assembly_budget)
        return false;

    struct block *whole = pool_take(&engine->pool, inbox_record_size(assembly->length), false);

    if (!whole) {
        link_failed(peer->link, URDS_REASON_RESOURCES, "no memory for a message of %u bytes",
                    assembly->length);
        return false;
    }
    if (assembly->block) {
        memcpy(assembly_payload(whole), assembly_payload(assembly->block), assembly->received);
        pool_give(&engine->pool, assembly->block);
    }
    assembly->block = whole;
    assembly->admitted = true;
    engine->assembling_bytes += assembly->length;
    return true;
}

bool assembly_begin(struct peer *peer, uint64_t sequence, uint32_t length)
{
    struct engine *engine = peer->engine;

    peer->assembly = (struct assembly){.sequence = sequence, .length = length};
    if (sequence <= peer->last_received)
        return true;
    if (cds_list_empty(&engine->awaiting_room) && assembly_admit(peer))
        return true;

    uint32_t in_flight = min_u32(length, (uint32_t)peer->receive_credits * peer->frame_payload);

    peer->assembly.block = pool_take(&engine->pool, inbox_record_size(in_flight), false);
    return peer->assembly.block != NULL;
}

static void assembly_end(struct peer *peer)
{
    struct engine *engine = peer->engine;

    if (peer->assembly.admitted)
        engine->assembling_bytes -= peer->assembly.length;
    peer->assembly = (struct assembly){0};
    credits_resume(&engine->awaiting_room);
}

bool assembly_add(struct peer *peer, const void *piece, uint32_t length)
{
    struct assembly *assembly = &peer->assembly;
    struct block *block = assembly->block;

    if (block) {
        if (inbox_record_size(assembly->received + length) > block->capacity)
            return false;
        memcpy(assembly_payload(block) + assembly->received, piece, length);
    }
    assembly->received += length;
    if (assembly->received < assembly->length)
        return true;
    if (block) {
        chain_append(&peer->engine->inbox.chain, block);
        queue_record(peer, assembly->sequence, assembly->length);
    } else {
        peer->engine->counters[URDS_RECV_DROP_OLD_SEQ]++;
    }
    assembly_end(peer);
    return true;
}

void assembly_abort(struct peer *peer)
{
    if (peer->assembly.block)
        pool_give(&peer->engine->pool, peer->assembly.block);
    assembly_end(peer);
}
