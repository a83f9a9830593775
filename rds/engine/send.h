/* Accepting a message from the program. The common case is inlined into the public calls. */
#pragma once

#include "rds/engine/peers.h"
#include "rds/engine/send_queue.h"
#include "rds/engine/short.h"
#include "rds/engine/transmit.h"

/* Finds or creates the peer, and makes room in its send queue. Returns 0 or -errno. */
int send_prepare_slowly(struct engine *engine, const struct urds_addr *to, size_t length,
                        struct peer **found);
/* Handles a record that could not be sent at once, or that has URDS_MORE. */
void send_defer(struct peer *peer, uint8_t *record, unsigned flags);

/* Implements urds_cancel, and returns how many messages were removed. */
uint64_t send_cancel(struct peer *peer);
/* Sends what URDS_MORE held back. */
void send_held_messages(struct engine *engine);

/* Returns the peer if a message of this length fits one frame and the tail of its send queue.
 * Otherwise it returns NULL. */
ALWAYS_INLINE struct peer *send_ready_peer(struct engine *engine, const struct urds_addr *to,
                                           size_t length)
{
    struct peer *peer = peer_find_again(engine, to);

    if (likely(peer && length <= FRAME_PAYLOAD &&
               chain_has_room(&peer->send_queue, record_size(length))))
        return peer;
    return NULL;
}

ALWAYS_INLINE int send_prepare(struct engine *engine, const struct urds_addr *to, size_t length,
                               struct peer **found)
{
    *found = send_ready_peer(engine, to, length);
    return likely(*found) ? 0 : send_prepare_slowly(engine, to, length, found);
}

ALWAYS_INLINE uint8_t *send_payload(const struct peer *peer)
{
    return peer->send_queue.tail + HEADER_SIZE;
}

/* Numbers and queues the message whose payload has been written at send_payload. */
ALWAYS_INLINE uint8_t *send_enqueue(struct engine *engine, struct peer *peer, size_t length)
{
    uint8_t *record = peer->send_queue.tail;
    struct wire_header *header = (struct wire_header *)record;
    uint64_t sequence = ++engine->last_id;

    peer->send_queue.tail = record + record_size(length);
    peer->last_queued = sequence;
    peer->sent++;
    peer->sent_bytes += length;
    header->sequence = htobe64(sequence);
    header->length = htobe32((uint32_t)length);
    memcpy(&header->source_port, peer->wire_ports, sizeof(peer->wire_ports));
    memset(&header->flags, 0, HEADER_SIZE - offsetof(struct wire_header, flags));
    return record;
}

ALWAYS_INLINE bool send_is_clear(const struct peer *peer)
{
    return !peer->unsent.at && peer->send_credits;
}

/* Sends a newly queued record of one frame. send_is_clear must be true. */
ALWAYS_INLINE void send_now(struct peer *peer, uint8_t *record, uint32_t length)
{
    stamp_header(peer, (struct wire_header *)record);
    peer->sending = record;
    if (unlikely(peer->send(peer->link, record, HEADER_SIZE + length))) {
        send_defer(peer, peer->sending, 0);
        return;
    }
    note_header_sent(peer);
    peer->send_credits--;
    peer->started = peer->last_queued;
}

ALWAYS_INLINE void send_commit(struct engine *engine, struct peer *peer, uint32_t length,
                               unsigned flags)
{
    uint8_t *record = send_enqueue(engine, peer, length);

    if (likely(!flags && send_is_clear(peer) && length <= FRAME_PAYLOAD))
        send_now(peer, record, length);
    else
        send_defer(peer, record, flags);
}

ALWAYS_INLINE bool send_short_is_possible(const struct peer *peer, size_t length)
{
    return likely(send_is_clear(peer)) &&
           likely(chain_has_room(&peer->send_queue, record_size(length)));
}

/* The commonest case of send_message. The length must be short, and send_short_is_possible true. */
ALWAYS_INLINE void send_short(struct engine *engine, struct peer *peer, const void *data,
                              size_t length)
{
    uint8_t *record = send_enqueue(engine, peer, length);

    copy_short(record + HEADER_SIZE, data, length);
    send_now(peer, record, (uint32_t)length);
}

ALWAYS_INLINE int send_message(struct engine *engine, const struct urds_addr *to, const void *data,
                               size_t length, unsigned flags)
{
    struct peer *peer;
    int result = send_prepare(engine, to, length, &peer);

    if (unlikely(result))
        return result;
    if (length)
        memcpy(send_payload(peer), data, length);
    send_commit(engine, peer, (uint32_t)length, flags);
    return 0;
}
