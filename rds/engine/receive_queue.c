/* A message of several frames waits until there is room for all of it. One that has been arriving
 * for 50 to 100 ms counts as slow, and stops delaying the others. */
#include "rds/engine/receive_queue.h"

#include <assert.h>
#include <string.h>

#include "rds/engine/fetch_buffers.h"
#include "rds/engine/region.h"

/* The payload is already in place at the tail. */
static void queue_record(struct peer *peer, uint64_t sequence, uint32_t length, bool is_fetched)
{
    struct receive_queue *receive_queue = &peer->engine->receive_queue;
    struct received_message *record = (struct received_message *)receive_queue->chain.tail;

    record->from = peer->addr;
    record->sequence = sequence;
    record->cookie = 0;
    record->length = length;
    record->tos = peer->tos;
    record->is_fetched = is_fetched;
    receive_queue->newest = record;
    if (!receive_queue->count++)
        receive_queue->oldest = (struct chain_cursor){.at = receive_queue->chain.tail,
                                                      .block = receive_queue->chain.last};
    receive_queue->chain.tail += received_message_span(record);
    peer->engine->receive_needs_slow_path = true;
    note_arrival(peer, sequence, length);
}

/* Returns false if out of memory. */
static bool copy_to_tail(struct peer *peer, const void *payload, uint32_t length)
{
    struct chain *chain = &peer->engine->receive_queue.chain;

    if (!chain_has_room(chain, received_message_size(length))) {
        struct queue_block *block =
            pool_take(&peer->engine->pool, received_message_size(length), false);

        if (!block)
            return false;
        chain_append(chain, block);
    }
    memcpy(((struct received_message *)chain->tail)->payload, payload, length);
    return true;
}

bool receive_queue_add(struct peer *peer, uint64_t sequence, const void *payload, uint32_t length)
{
    if (!copy_to_tail(peer, payload, length))
        return false;
    queue_record(peer, sequence, length, false);
    return true;
}

bool receive_queue_add_fetched(struct peer *peer, uint64_t sequence, struct fetched_message message,
                               uint32_t length)
{
    if (!copy_to_tail(peer, &message, sizeof(message)))
        return false;
    queue_record(peer, sequence, length, true);
    peer->engine->receive_queue.fetched_bytes += length;
    return true;
}

void receive_queue_apply_extension(struct engine *engine, struct extension extension)
{
    engine->receive_queue.newest->cookie = extension.address;
    if (extension.key)
        region_key_used(engine, extension.key);
}

void receive_queue_pop(struct engine *engine)
{
    struct receive_queue *receive_queue = &engine->receive_queue;
    const struct received_message *record =
        (const struct received_message *)receive_queue->oldest.at;

    cursor_advance(&receive_queue->oldest, &receive_queue->chain, received_message_span(record));
    receive_queue->count--;
    assert(!receive_queue->lent);
    if (record->is_fetched)
        receive_queue->lent = record;
}

void receive_queue_reclaim(struct engine *engine)
{
    struct receive_queue *receive_queue = &engine->receive_queue;
    const struct received_message *lent = receive_queue->lent;

    if (lent) {
        fetch_buffer_give(engine, fetched_message_of(lent)->buffer, lent->sequence);
        receive_queue->fetched_bytes -= lent->length;
        receive_queue->lent = NULL;
    }
    while (receive_queue->chain.first != receive_queue->oldest.block)
        chain_drop_first(&receive_queue->chain, &engine->pool);
}

void receive_queue_clear(struct engine *engine)
{
    for (receive_queue_reclaim(engine); engine->receive_queue.count; receive_queue_reclaim(engine))
        receive_queue_pop(engine);
}

static uint8_t *assembly_payload(struct queue_block *block)
{
    return ((struct received_message *)block->data)->payload;
}

/* The budget keeps memory small when many fast senders arrive at once, since each waits only a
 * moment for its turn. But a slow sender would make the others wait for as long as it takes, so
 * while there is one, the higher limit applies. Under that limit a message must leave room for
 * three more of its size, so large messages can never use up the room that smaller ones need. */
static bool has_room_to_assemble(const struct engine *engine, size_t length)
{
    return engine->assembling_bytes + length <= engine->config.assembly_budget ||
           (engine->slow_assemblies &&
            engine->assembling_bytes + 4 * length <= engine->config.assembly_limit);
}

bool assembly_admit(struct peer *peer)
{
    struct engine *engine = peer->engine;
    struct assembly *assembly = &peer->assembly;

    if (!has_room_to_assemble(engine, assembly->length))
        return false;

    struct queue_block *whole =
        pool_take(&engine->pool, received_message_size(assembly->length), false);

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

    peer->assembly.block = pool_take(&engine->pool, received_message_size(in_flight), false);
    return peer->assembly.block != NULL;
}

static void assembly_end(struct peer *peer)
{
    struct engine *engine = peer->engine;

    assert(!peer->assembly.admitted || engine->assembling_bytes >= peer->assembly.length);
    if (peer->assembly.admitted)
        engine->assembling_bytes -= peer->assembly.length;
    engine->slow_assemblies -= peer->assembly.slow;
    peer->assembly = (struct assembly){0};
}

bool assembly_add(struct peer *peer, const void *fragment, uint32_t length)
{
    struct assembly *assembly = &peer->assembly;
    struct queue_block *block = assembly->block;

    if (block) {
        if (received_message_size(assembly->received + length) > block->capacity)
            return false;
        memcpy(assembly_payload(block) + assembly->received, fragment, length);
    }
    assembly->received += length;
    if (assembly->received < assembly->length)
        return true;
    if (block) {
        chain_append(&peer->engine->receive_queue.chain, block);
        queue_record(peer, assembly->sequence, assembly->length, false);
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
