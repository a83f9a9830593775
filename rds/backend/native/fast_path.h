/* The commonest cases of sending and receiving on a native endpoint, for the public calls to
 * inline.
 *
 * Each fast_ function does the whole call, lock included. In a case that it does not handle, it
 * changes nothing and hands over to a function in messages.c. Such calls always come last, so that
 * the compiler has no registers to save for them. scripts/bench counts the instructions. */
#pragma once

#include "rds/backend/native/endpoint.h"
#include "rds/engine/receive.h"
#include "rds/engine/send.h"

/* These four are in messages.c. They are called with the lock held, and release it. */
int native_look_up_and_send(struct urds_endpoint *endpoint, const struct urds_addr *to,
                            const void *data, size_t length);
ssize_t native_replenish_and_leave(struct native_endpoint *native, struct peer *peer,
                                   size_t length);
ssize_t native_receive_polled(struct urds_endpoint *endpoint, struct urds_addr *from, void *data,
                              size_t room);
ssize_t native_poll_and_receive(struct urds_endpoint *endpoint, struct urds_addr *from, void *data,
                                size_t room);

/* The lock is held. Finding the endpoint again through the peer spares saving a register across the
 * transport's send. */
ALWAYS_INLINE int send_short_and_leave(struct engine *engine, struct peer *peer, const void *data,
                                       size_t length)
{
    send_short(engine, peer, data, length);
    native_leave(container_of(peer->engine, struct native_endpoint, engine));
    return 0;
}

/* The length must be short. */
ALWAYS_INLINE int fast_send(struct urds_endpoint *endpoint, const struct urds_addr *to,
                            const void *data, size_t length)
{
    struct native_endpoint *native = native_of(endpoint);

    if (!lock_try_enter(&native->lock))
        return native_send(endpoint, to, data, length, 0);

    struct peer *peer = native->engine.recent_peer;

    if (!send_short_is_possible(peer, length) || unlikely(memcmp(&peer->addr, to, sizeof(*to))))
        return native_look_up_and_send(endpoint, to, data, length);
    return send_short_and_leave(&native->engine, peer, data, length);
}

/* Returns where the payload goes. The peer's send queue must have room for it. */
ALWAYS_INLINE void *start_reservation(struct engine *engine, struct peer *peer, size_t length)
{
    engine->reserved_peer = peer;
    engine->reserved_after = peer->sent;
    engine->reserved_length = length;
    return send_payload(peer);
}

/* A later message to the same peer has overwritten the reserved bytes. */
ALWAYS_INLINE bool has_reservation(const struct engine *engine, size_t length)
{
    const struct peer *peer = engine->reserved_peer;

    return likely(peer && peer->sent == engine->reserved_after &&
                  length <= engine->reserved_length);
}

/* Returns false, with nothing reserved, if the general operation is needed. */
ALWAYS_INLINE bool fast_reserve(struct urds_endpoint *endpoint, const struct urds_addr *to,
                                size_t length, void **data)
{
    struct native_endpoint *native = native_of(endpoint);
    bool entered = lock_try_enter(&native->lock);
    struct peer *peer = entered ? send_ready_peer(&native->engine, to, length) : NULL;

    if (likely(peer))
        *data = start_reservation(&native->engine, peer, length);
    native_leave(native);
    return peer;
}

/* A commit with URDS_MORE only has to join the messages that are held back already. */
ALWAYS_INLINE int fast_commit_more(struct urds_endpoint *endpoint, size_t length)
{
    struct native_endpoint *native = native_of(endpoint);
    struct engine *engine = &native->engine;

    if (!lock_try_enter(&native->lock) || !has_reservation(engine, length))
        return native_commit(endpoint, length, URDS_MORE);

    struct peer *peer = engine->reserved_peer;

    if (!peer->unsent.at || cds_list_empty(&peer->due))
        return native_commit(endpoint, length, URDS_MORE);
    engine->reserved_peer = NULL;
    send_enqueue(engine, peer, (uint32_t)length);
    native_leave(native);
    return 0;
}

ALWAYS_INLINE ssize_t leave_with_message(struct native_endpoint *native, struct peer *peer,
                                         size_t length)
{
    if (take_receive_credit(peer))
        return native_replenish_and_leave(native, peer, length);
    native_leave(native);
    return (ssize_t)length;
}

ALWAYS_INLINE ssize_t fast_recv(struct urds_endpoint *endpoint, struct urds_addr *from, void *data,
                                size_t room)
{
    struct native_endpoint *native = native_of(endpoint);
    struct engine *engine = &native->engine;

    if (!lock_try_enter(&native->lock) || unlikely(engine->receive_needs_slow_path))
        return native_recv(endpoint, from, data, room);
    engine->borrowed_frame = NULL;
    if (engine->next_frame == engine->frames_end)
        return native_poll_and_receive(endpoint, from, data, room);
    return native_receive_polled(endpoint, from, data, room);
}

ALWAYS_INLINE ssize_t fast_borrow(struct urds_endpoint *endpoint, struct urds_addr *from,
                                  const void **data)
{
    struct native_endpoint *native = native_of(endpoint);
    struct engine *engine = &native->engine;

    if (!lock_try_enter(&native->lock) || unlikely(engine->receive_needs_slow_path))
        return native_borrow(endpoint, from, data);

    struct frame *frame = engine->next_frame;
    struct peer *peer = frame == engine->frames_end ? NULL : receive_simply(frame, from);

    if (!peer)
        return native_borrow(endpoint, from, data);
    engine->next_frame = frame + 1;
    engine->borrowed_frame = frame;
    *data = (const uint8_t *)frame->data + HEADER_SIZE;
    return leave_with_message(native, peer, frame->length - HEADER_SIZE);
}
