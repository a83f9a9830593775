/* Polling the transports for frames, and handing messages to the program.
 *
 * A frame is "plain" if it holds exactly one whole new message and its link is up. The program gets
 * that message in place. All other frames go through receive_frame_slowly, which copies their
 * messages to the receive queue. So do plain frames that must be returned to the transport before
 * the program asks for them. */
#pragma once

#include <errno.h>

#include "rds/engine/credits.h"

/* Polls for a new batch of frames after the last one is used up. Returns false if there is none. */
bool receive_refill(struct engine *engine);
/* Processes frames until it reaches a message. Returns true if there is one. */
bool receive_peek(struct engine *engine);
/* Processes all frames, for at most this many polls, and returns them to their transports. Their
 * messages go to the receive queue. */
void receive_drain(struct engine *engine, unsigned polls);
void receive_release_borrowed(struct engine *engine);
ssize_t receive_slowly(struct engine *engine, struct urds_addr *from, size_t room,
                       const void **data);

void receive_frame_slowly(const struct frame *frame);
/* Delivers the messages that have been fetched and those that waited behind them, and begins
 * further fetches. Call it when engine->fetches_due is set, and no frame is left to process. */
void receive_deferred(struct engine *engine);
/* Resumes sending after an acknowledgement or credits have arrived for a peer that was waiting for
 * them. */
void receive_unblock(struct peer *peer);

/* The peer may be able to write to the frame, so each field is read exactly once. */
#define READ_ONCE(field) (*(const volatile __typeof__(field) *)&(field))

struct plain_frame {
    uint64_t sequence, ack;
};

ALWAYS_INLINE bool frame_is_plain(const struct frame *frame, struct plain_frame *plain)
{
    const struct wire_header *header = (const struct wire_header *)frame->data;
    const struct peer *peer = frame->link->peer;

    if (unlikely(frame->length > peer->plain_limit || header->flags ||
                 be32toh(header->length) != frame->length - HEADER_SIZE))
        return false;
    plain->sequence = be64toh(READ_ONCE(header->sequence));
    plain->ack = be64toh(READ_ONCE(header->ack));
    return likely(plain->sequence > peer->last_received) && likely(plain->ack <= peer->started);
}

ALWAYS_INLINE void note_ack_and_credits(struct peer *peer, uint64_t ack, uint8_t credits)
{
    peer->send_credits += credits;
    if (ack > peer->acked)
        peer->acked = ack;
}

ALWAYS_INLINE bool peer_is_waiting(const struct peer *peer)
{
    return peer->unsent.at || peer->waits_for_ack;
}

ALWAYS_INLINE void take_ack_and_credits(struct peer *peer, uint64_t ack, uint8_t credits)
{
    note_ack_and_credits(peer, ack, credits);
    if (unlikely(peer_is_waiting(peer)))
        receive_unblock(peer);
}

/* Consumes the next frame, which is plain, and returns its message's length. */
ALWAYS_INLINE uint32_t receive_plain(struct engine *engine, const struct plain_frame *plain,
                                     struct urds_addr *from, const void **data)
{
    const struct frame *frame = engine->next_frame++;
    const struct wire_header *header = (const struct wire_header *)frame->data;
    struct peer *peer = frame->link->peer;
    uint32_t length = frame->length - HEADER_SIZE;

    engine->borrowed_frame = frame;
    *data = header + 1;
    if (from)
        *from = peer->addr;
    note_arrival(peer, plain->sequence, length);
    take_ack_and_credits(peer, plain->ack, header->credits_granted);
    spend_receive_credit(peer);
    return length;
}

/* Accepts the next frame if it is plain and nothing is waiting for its acknowledgement or credits.
 * Returns the peer. The caller must step past the frame, and spend the peer's receive credit.
 * Otherwise it does nothing and returns NULL. */
ALWAYS_INLINE struct peer *receive_simply(const struct frame *frame, struct urds_addr *from)
{
    const struct wire_header *header = (const struct wire_header *)frame->data;
    struct peer *peer = frame->link->peer;
    struct plain_frame plain;

    if (unlikely(peer_is_waiting(peer) || !frame_is_plain(frame, &plain)))
        return NULL;
    note_arrival(peer, plain.sequence, frame->length - HEADER_SIZE);
    note_ack_and_credits(peer, plain.ack, header->credits_granted);
    if (from)
        *from = peer->addr;
    return peer;
}

ALWAYS_INLINE unsigned poll_frames(struct engine *engine, struct transport *transport)
{
    return transport->ops->poll(transport, engine->frames, POLL_BATCH);
}

/* Makes the frames of a poll the next ones to process. Returns false if there are none. */
ALWAYS_INLINE bool begin_batch(struct engine *engine, unsigned count)
{
    engine->drained = !count;
    if (!count)
        return false;
    engine->next_frame = engine->frames;
    engine->frames_end = engine->frames + count;
    engine->saw_frames = true;
    return true;
}

ALWAYS_INLINE bool poll_transport(struct engine *engine, struct transport *transport)
{
    return begin_batch(engine, poll_frames(engine, transport));
}

/* Whether a refill would do nothing but poll engine->polled[0], given that no frame is borrowed. */
ALWAYS_INLINE bool refill_is_one_poll(struct engine *engine)
{
    return likely(engine->polled_count == 1 && cds_list_empty(&engine->due));
}

/* A faster receive_refill, for when no frame is borrowed. */
ALWAYS_INLINE bool receive_poll(struct engine *engine)
{
    if (refill_is_one_poll(engine))
        return poll_transport(engine, engine->polled[0]);
    return receive_refill(engine);
}

/* Releases the borrowed message and lends the next one, unless that is longer than room. */
ALWAYS_INLINE ssize_t receive_message(struct engine *engine, struct urds_addr *from, size_t room,
                                      const void **data)
{
    struct plain_frame plain;

    engine->borrowed_frame = NULL;
    if (likely(!engine->receive_needs_slow_path)) {
        if (engine->next_frame == engine->frames_end && !receive_poll(engine))
            return unlikely(engine->receive_needs_slow_path)
                       ? receive_slowly(engine, from, room, data)
                       : -EAGAIN;
        if (likely(frame_is_plain(engine->next_frame, &plain) &&
                   engine->next_frame->length - HEADER_SIZE <= room))
            return receive_plain(engine, &plain, from, data);
    }
    return receive_slowly(engine, from, room, data);
}
