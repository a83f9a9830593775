#include "rds/engine/send_queue.h"

#include <errno.h>

#include "rds/base/error.h"
#include "rds/engine/request.h"
#include "rds/engine/transmit.h"

static bool first_block_is_done(const struct peer *peer)
{
    const struct block *block = peer->outbox.first;

    if (!block || block == peer->unsent.block)
        return false;
    if (block != peer->outbox.last)
        return block->last_sequence <= peer->acked;
    return !peer_has_unacked(peer) && peer->engine->reserved_peer != peer;
}

/* As in the kernel, a message is admitted while the buffer is below its limit. So any message
 * fits an empty buffer, however small that is. */
static bool is_full(const struct peer *peer)
{
    return peer->outbox.bytes >= peer->engine->config.send_buffer &&
           (peer_has_unacked(peer) || peer->unsent.at);
}

void outbox_reclaim(struct peer *peer)
{
    while (first_block_is_done(peer))
        chain_drop_first(&peer->outbox, &peer->engine->pool);
    if (peer->writer_blocked && !is_full(peer)) {
        peer->writer_blocked = false;
        peer->engine->writable = true;
    }
}

static int refuse_for_now(struct peer *peer)
{
    peer->engine->counters[URDS_SEND_QUEUE_FULL]++;
    if (!peer->writer_blocked)
        transmit_ask_for_ack(peer);
    peer->writer_blocked = true;
    return -EAGAIN;
}

int outbox_grow(struct peer *peer, size_t length)
{
    outbox_reclaim(peer);
    if (is_full(peer))
        return refuse_for_now(peer);

    struct block *block = pool_take(&peer->engine->pool, record_size(length), true);

    if (!block)
        return explain(-ENOMEM, "no memory to queue a message of %zu bytes", length);
    /* The tail moves, even if the send that needed it is refused after all. */
    if (peer->engine->reserved_peer == peer)
        peer->engine->reserved_peer = NULL;
    if (peer->outbox.last)
        peer->outbox.last->last_sequence = peer->last_queued;
    chain_append(&peer->outbox, block);
    return 0;
}

struct cursor outbox_after(const struct peer *peer, uint64_t sequence)
{
    if (sequence >= peer->last_queued)
        return (struct cursor){0};

    struct cursor cursor = chain_start(&peer->outbox);

    while (cursor.at && record_sequence(cursor.at) <= sequence)
        outbox_next(peer, &cursor);
    return cursor;
}

void outbox_rewind(struct peer *peer)
{
    peer->unsent = outbox_after(peer, peer->acked);
    peer->unsent_offset = 0;
    outbox_reclaim(peer);
}

void outbox_discard(struct peer *peer, uint64_t last)
{
    peer->acked = last;
    if (peer->started < last)
        peer->started = last;
    outbox_rewind(peer);
}

struct outbox_census outbox_census(const struct peer *peer, uint64_t last)
{
    struct outbox_census census = {0};

    for (struct cursor cursor = outbox_after(peer, peer->acked);
         cursor.at && record_sequence(cursor.at) <= last; outbox_next(peer, &cursor)) {
        census.last = record_sequence(cursor.at);
        if (!census.first)
            census.first = census.last;
        if (census.last <= peer->started)
            census.started++;
        else
            census.unstarted++;
    }
    return census;
}

/* What has started on a working link must stay: the device may still be reading it, and the peer
 * may hold its first fragments. */
uint64_t outbox_cancel(struct peer *peer)
{
    struct outbox_census census = outbox_census(peer, peer->last_queued);

    if (!peer_is_linked(peer)) {
        requests_discard(peer, peer->acked, peer->last_queued, URDS_STATUS_CANCELLED);
        outbox_discard(peer, peer->last_queued);
        return census.started + census.unstarted;
    }

    uint64_t kept = requests_last_begun(peer);
    struct cursor from = outbox_after(peer, kept);

    if (!from.at)
        return 0;
    requests_discard(peer, kept, peer->last_queued, URDS_STATUS_CANCELLED);
    census.unstarted -= outbox_census(peer, kept).unstarted;
    if (peer->unsent.at == from.at)
        peer->unsent = (struct cursor){0};
    chain_truncate(&peer->outbox, from, &peer->engine->pool);
    peer->last_queued = kept;
    outbox_reclaim(peer);
    return census.unstarted;
}
