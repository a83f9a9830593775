#include "rds/engine/send_queue.h"

#include <errno.h>

#include "rds/base/error.h"
#include "rds/engine/request.h"
#include "rds/engine/transmit.h"

static bool first_block_is_done(const struct peer *peer)
{
    const struct queue_block *block = peer->send_queue.first;

    if (!block || block == peer->unsent.block)
        return false;
    if (block != peer->send_queue.last)
        return block->last_sequence <= peer->acked;
    return !peer_has_unacked(peer) && peer->engine->reserved_peer != peer;
}

/* As in the kernel, a message is admitted while the buffer is below its limit. So any message
 * fits an empty buffer, however small that is. */
static bool is_full(const struct peer *peer)
{
    return peer->send_queue.bytes >= peer->engine->config.send_buffer &&
           (peer_has_unacked(peer) || peer->unsent.at);
}

void send_queue_reclaim(struct peer *peer)
{
    while (first_block_is_done(peer))
        chain_drop_first(&peer->send_queue, &peer->engine->pool);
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

int send_queue_grow(struct peer *peer, size_t length)
{
    send_queue_reclaim(peer);
    if (is_full(peer))
        return refuse_for_now(peer);

    struct queue_block *block = pool_take(&peer->engine->pool, record_size(length), true);

    if (!block)
        return explain(-ENOMEM, "no memory to queue a message of %zu bytes", length);
    /* The tail moves, even if the send that needed it is refused after all. */
    if (peer->engine->reserved_peer == peer)
        peer->engine->reserved_peer = NULL;
    if (peer->send_queue.last)
        peer->send_queue.last->last_sequence = peer->last_queued;
    chain_append(&peer->send_queue, block);
    return 0;
}

struct chain_cursor send_queue_after(const struct peer *peer, uint64_t sequence)
{
    if (sequence >= peer->last_queued)
        return (struct chain_cursor){0};

    struct chain_cursor cursor = chain_start(&peer->send_queue);

    while (cursor.at && record_sequence(cursor.at) <= sequence)
        send_queue_next(peer, &cursor);
    return cursor;
}

void send_queue_rewind(struct peer *peer)
{
    peer->unsent = send_queue_after(peer, peer->acked);
    peer->unsent_offset = 0;
    send_queue_reclaim(peer);
}

void send_queue_discard(struct peer *peer, uint64_t last)
{
    peer->acked = last;
    if (peer->started < last)
        peer->started = last;
    send_queue_rewind(peer);
}

struct send_queue_summary send_queue_summary(const struct peer *peer, uint64_t last)
{
    struct send_queue_summary census = {0};

    for (struct chain_cursor cursor = send_queue_after(peer, peer->acked);
         cursor.at && record_sequence(cursor.at) <= last; send_queue_next(peer, &cursor)) {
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
uint64_t send_queue_cancel(struct peer *peer)
{
    struct send_queue_summary census = send_queue_summary(peer, peer->last_queued);

    if (!peer_is_linked(peer)) {
        requests_discard(peer, peer->acked, peer->last_queued, URDS_STATUS_CANCELLED);
        send_queue_discard(peer, peer->last_queued);
        return census.started + census.unstarted;
    }

    uint64_t kept = requests_last_begun(peer);
    struct chain_cursor from = send_queue_after(peer, kept);

    if (!from.at)
        return 0;
    requests_discard(peer, kept, peer->last_queued, URDS_STATUS_CANCELLED);
    census.unstarted -= send_queue_summary(peer, kept).unstarted;
    if (peer->unsent.at == from.at)
        peer->unsent = (struct chain_cursor){0};
    chain_truncate(&peer->send_queue, from, &peer->engine->pool);
    peer->last_queued = kept;
    send_queue_reclaim(peer);
    return census.unstarted;
}
