#include "rds/engine/send_queue.h"

#include <assert.h>
#include <errno.h>

#include "rds/base/error.h"
#include "rds/engine/schedule.h"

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
    /* A new block moves the tail, which ends a reservation even if the send is then refused. */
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
    assert(!peer_is_linked(peer) && last <= peer->last_queued);
    peer->acked = last;
    if (peer->started < last)
        peer->started = last;
    send_queue_rewind(peer);
}

struct send_queue_summary send_queue_summary(const struct peer *peer, uint64_t last)
{
    struct send_queue_summary summary = {0};

    for (struct chain_cursor cursor = send_queue_after(peer, peer->acked);
         cursor.at && record_sequence(cursor.at) <= last; send_queue_next(peer, &cursor)) {
        summary.last = record_sequence(cursor.at);
        if (!summary.first)
            summary.first = summary.last;
        if (summary.last <= peer->started)
            summary.started++;
        else
            summary.unstarted++;
    }
    return summary;
}
