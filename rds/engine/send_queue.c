#include "rds/engine/send_queue.h"

#include <assert.h>
#include <errno.h>

#include "rds/base/error.h"
#include "rds/engine/announce.h"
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

/* If we asked only once the buffer was full, the link would be idle until the answer came. */
static void ask_for_ack_early(struct peer *peer)
{
    if (peer->send_queue.bytes >= peer->engine->config.send_buffer / 2 &&
        peer->acked >= peer->ack_wanted && peer_has_unacked(peer))
        transmit_ask_for_ack(peer);
}

/* Sequence numbers are shared by all peers, so they have gaps and cannot be subtracted to count
 * messages. A message's index is its position among all those ever kept in this queue. */
static uint64_t next_index(const struct peer *peer)
{
    return peer->sent - peer->cancelled;
}

int send_queue_grow(struct peer *peer, size_t length)
{
    send_queue_reclaim(peer);
    if (is_full(peer))
        return refuse_for_now(peer);
    ask_for_ack_early(peer);

    struct queue_block *block = announce_take_block(peer, length)
                                    ?: pool_take(&peer->engine->pool, record_size(length), true);

    if (!block)
        return explain(-ENOMEM, "no memory to queue a message of %zu bytes", length);
    /* A new block moves the tail, which ends a reservation even if the send is then refused. */
    if (peer->engine->reserved_peer == peer)
        peer->engine->reserved_peer = NULL;
    if (peer->send_queue.last)
        peer->send_queue.last->last_sequence = peer->last_queued;
    block->first_index = next_index(peer);
    chain_append(&peer->send_queue, block);
    return 0;
}

/* Finds the first message above this sequence number, and its index. It skips whole blocks, and
 * reads the records of only one. */
static struct chain_cursor seek(const struct peer *peer, uint64_t sequence, uint64_t *index)
{
    const struct chain *chain = &peer->send_queue;
    struct queue_block *block = chain->first;

    *index = next_index(peer);
    if (sequence >= peer->last_queued)
        return (struct chain_cursor){0};
    while (block != chain->last && block->last_sequence <= sequence)
        block = block->next;

    struct chain_cursor cursor = {.at = block->data, .block = block};

    cursor_advance(&cursor, chain, 0);
    for (*index = block->first_index; cursor.at && record_sequence(cursor.at) <= sequence; ++*index)
        send_queue_next(peer, &cursor);
    return cursor;
}

struct chain_cursor send_queue_after(const struct peer *peer, uint64_t sequence)
{
    return seek(peer, sequence, &(uint64_t){0});
}

struct send_queue_summary send_queue_summary(const struct peer *peer, uint64_t last)
{
    uint64_t begin, started_end, end;
    struct chain_cursor first = seek(peer, peer->acked, &begin);

    if (!first.at || record_sequence(first.at) > last)
        return (struct send_queue_summary){0};
    seek(peer, min_u64(peer->started, last), &started_end);
    seek(peer, last, &end);
    return (struct send_queue_summary){.first = record_sequence(first.at),
                                       .last = last,
                                       .started = started_end - begin,
                                       .unstarted = end - started_end};
}

uint64_t send_queue_truncate(struct peer *peer, uint64_t kept)
{
    uint64_t index;
    struct chain_cursor from = seek(peer, kept, &index);
    uint64_t count = next_index(peer) - index;

    assert(kept >= peer->started);
    if (!from.at)
        return 0;
    if (peer->unsent.at == from.at)
        peer->unsent = (struct chain_cursor){0};
    chain_truncate(&peer->send_queue, from, &peer->engine->pool);
    peer->last_queued = kept;
    peer->cancelled += count;
    send_queue_reclaim(peer);
    return count;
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
