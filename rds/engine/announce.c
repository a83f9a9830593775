#include "rds/engine/announce.h"

#include "rds/engine/send_queue.h"

#define PAUSE SECOND
#define SPARE_LIFETIME (5 * SECOND)

/* A message that fits a frame is one send, which needs no round trip. */
static bool is_worth_announcing(const struct peer *peer, size_t length)
{
    return length >= peer->transport->rendezvous_min && length > peer->frame_payload;
}

static bool link_has_rendezvous(const struct peer *peer)
{
    return peer->state == PEER_UP && !peer->failed && peer->transport->rendezvous_min &&
           peer->remote_hello.features & HELLO_RENDEZVOUS;
}

/* The newest come first, since they are the likeliest to be in the cache. */
static struct queue_block *take_spare(struct peer *peer, uint8_t size_class)
{
    for (struct queue_block **place = &peer->announcing.spares; *place; place = &(*place)->next) {
        struct queue_block *block = *place;

        if (block->size_class == size_class &&
            block->buffer->ops->is_usable(peer->link, block->buffer)) {
            *place = block->next;
            return block;
        }
    }
    return NULL;
}

void announce_pause(struct peer *peer)
{
    peer->announcing.paused_until = peer->engine->now + PAUSE;
}

static struct queue_block *allocate(struct peer *peer, uint8_t size_class)
{
    struct engine *engine = peer->engine;
    size_t size = block_size(size_class);

    if (engine->now < peer->announcing.paused_until ||
        engine->pool.buffer_bytes + size > engine->config.announce_limit)
        return NULL;

    struct message_buffer *buffer =
        peer->transport->ops->rendezvous->allocate(peer->link, size, true);

    if (buffer)
        return pool_adopt(&engine->pool, buffer, size_class, &peer->announcing.spares);
    announce_pause(peer);
    return NULL;
}

struct queue_block *announce_take_block(struct peer *peer, size_t length)
{
    if (!is_worth_announcing(peer, length) || !link_has_rendezvous(peer))
        return NULL;

    uint8_t size_class = block_class(record_size(length));

    peer->announcing.spares_expire_at = 0;
    return take_spare(peer, size_class) ?: allocate(peer, size_class);
}

/* A header has room for one extension, so a message that has its own goes in frames. */
bool announce_next(struct peer *peer, struct wire_header *frame)
{
    const struct queue_block *block = peer->unsent.block;
    const uint8_t *record = peer->unsent.at;

    if (!block->home || record_flags(record) & WIRE_EXTENDED ||
        !is_worth_announcing(peer, record_length(record)))
        return false;

    struct message_buffer *buffer = block->buffer;
    uint64_t offset = (uint64_t)(record + HEADER_SIZE - buffer->bytes);

    *frame = *(const struct wire_header *)record;
    extension_write(frame, (struct extension){.kind = EXTENSION_ANNOUNCEMENT,
                                              .key = buffer->key,
                                              .address = buffer->address + offset});
    buffer->last_announced = record_sequence(record);
    return true;
}

static void free_spares(struct peer *peer)
{
    for (struct queue_block *block; (block = peer->announcing.spares);) {
        peer->announcing.spares = block->next;
        block->home = NULL;
        pool_give(&peer->engine->pool, block);
    }
}

void announce_revoke(struct peer *peer)
{
    free_spares(peer);
    for (struct queue_block *block = peer->send_queue.first; block; block = block->next) {
        if (block->home && block->buffer->ops->revoke)
            block->buffer->ops->revoke(block->buffer);
        block->home = NULL;
    }
    chain_close_revoked(&peer->send_queue);
}

void announce_sweep(struct peer *peer)
{
    struct announcing *announcing = &peer->announcing;

    if (!announcing->spares)
        return;
    if (!announcing->spares_expire_at)
        announcing->spares_expire_at = peer->engine->now + SPARE_LIFETIME;
    if (engine_is_due(peer->engine, announcing->spares_expire_at))
        free_spares(peer);
}
