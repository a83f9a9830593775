/* Accepting a message. The common case is inlined into the public calls. */
#pragma once

#include "rds/core/outbox.h"
#include "rds/core/peers.h"
#include "rds/core/transmit.h"

/* Finds or makes the peer and makes room in its outbox, or fails. */
int send_prepare_slowly(struct engine *engine, const struct urds_addr *to, size_t length,
                        struct peer **found);
/* The record could not, or was not to, leave at once. */
void send_defer(struct peer *peer, uint8_t *record, unsigned flags);

/* Sends what URDS_MORE held back. */
void send_held_messages(struct engine *engine);

/* The peer, if a message of this length can go at its outbox's tail with no further work. */
ALWAYS_INLINE struct peer *send_ready_peer(const struct engine *engine, const struct urds_addr *to,
                                           size_t length)
{
    struct peer *peer = peer_find(engine, to);

    if (likely(peer && length <= FRAME_PAYLOAD &&
               chain_has_room(&peer->outbox, record_size(length))))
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
    return peer->outbox.tail + HEADER_SIZE;
}

/* Numbers and sends the message whose payload has been written at send_payload. */
ALWAYS_INLINE void send_commit(struct engine *engine, struct peer *peer, uint32_t length,
                               unsigned flags)
{
    uint8_t *record = peer->outbox.tail;
    struct wire_header *header = (struct wire_header *)record;
    uint64_t sequence = ++engine->last_id;

    header->sequence = htobe64(sequence);
    header->length = htobe32(length);
    memcpy(&header->source_port, peer->wire_ports, sizeof(peer->wire_ports));
    memset(&header->flags, 0, HEADER_SIZE - offsetof(struct wire_header, flags));
    peer->outbox.tail = record + record_size(length);
    peer->last_queued = sequence;
    peer->sent++;
    peer->sent_bytes += length;

    if (likely(!flags && !peer->unsent.at && peer->send_credits && length <= FRAME_PAYLOAD)) {
        stamp_header(peer, header);
        if (likely(!peer->send(peer->link, record, HEADER_SIZE + length))) {
            note_stamp_sent(peer);
            peer->send_credits--;
            peer->started = peer->last_queued;
            return;
        }
    }
    send_defer(peer, record, flags);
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
