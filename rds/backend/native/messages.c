/* Sending and receiving on a native endpoint, in the cases that fast_path.h leaves out. */
#include <limits.h>

#include "rds/backend/native/fast_path.h"

int native_send(struct urds_endpoint *endpoint, const struct urds_addr *to, const void *data,
                size_t length, unsigned flags)
{
    struct native_endpoint *native = native_enter(endpoint);
    int result = send_message(&native->engine, to, data, length, flags);

    native_leave(native);
    return result;
}

int native_look_up_and_send(struct urds_endpoint *endpoint, const struct urds_addr *to,
                            const void *data, size_t length)
{
    struct engine *engine = &native_of(endpoint)->engine;
    struct peer *peer = peer_find(engine, to);

    if (unlikely(!peer) || !send_short_is_possible(peer, length))
        return native_send(endpoint, to, data, length, 0);
    engine->recent_peer = peer;
    return send_short_and_leave(engine, peer, data, length);
}

void native_send_held(struct urds_endpoint *endpoint)
{
    struct native_endpoint *native = native_enter(endpoint);

    send_held_messages(&native->engine);
    native_leave(native);
}

int native_reserve(struct urds_endpoint *endpoint, const struct urds_addr *to, size_t length,
                   void **data)
{
    struct native_endpoint *native = native_enter(endpoint);
    struct engine *engine = &native->engine;
    struct peer *peer;

    engine->reserved_peer = NULL;

    int result = send_prepare(engine, to, length, &peer);

    if (likely(!result))
        *data = start_reservation(engine, peer, length);
    native_leave(native);
    return result;
}

int native_commit(struct urds_endpoint *endpoint, size_t length, unsigned flags)
{
    struct native_endpoint *native = native_enter(endpoint);
    struct engine *engine = &native->engine;
    struct peer *peer = engine->reserved_peer;
    int result = 0;

    if (has_reservation(engine, length)) {
        engine->reserved_peer = NULL;
        send_commit(engine, peer, (uint32_t)length, flags);
    } else {
        result = backend_refuse_commit(length);
    }
    native_leave(native);
    return result;
}

/* Only the application's own calls change the id, so reading it needs no lock. */
uint64_t native_last_id(const struct urds_endpoint *endpoint)
{
    return native_of(endpoint)->engine.last_id;
}

int native_cancel(struct urds_endpoint *endpoint, const struct urds_addr *peer)
{
    struct native_endpoint *native = native_enter(endpoint);
    struct peer *known = peer_lookup(&native->engine, peer);

    if (native->engine.reserved_peer == known)
        native->engine.reserved_peer = NULL;

    uint64_t count = known ? send_cancel(known) : 0;

    native_leave(native);
    return (int)min_u64(count, INT_MAX);
}

ssize_t native_recv(struct urds_endpoint *endpoint, struct urds_addr *from, void *data, size_t room)
{
    struct native_endpoint *native = native_enter(endpoint);
    const void *payload;
    ssize_t length = receive_message(&native->engine, from, room, &payload);

    if (likely(length > 0))
        memcpy(data, payload, (size_t)length);
    native->engine.borrowed_frame = NULL;
    native_leave(native);
    return length;
}

NOINLINE ssize_t native_replenish_and_leave(struct native_endpoint *native, struct peer *peer,
                                            size_t length)
{
    credits_replenish(peer);
    native_leave(native);
    return (ssize_t)length;
}

ALWAYS_INLINE bool fits_short_path(size_t length, size_t room)
{
    return likely(is_short(length)) && likely(length <= room);
}

/* The last poll has left at least one frame. */
NOINLINE ssize_t native_receive_polled(struct urds_endpoint *endpoint, struct urds_addr *from,
                                       void *data, size_t room)
{
    struct native_endpoint *native = native_of(endpoint);
    const struct frame *frame = native->engine.next_frame;
    size_t length = frame->length - HEADER_SIZE;

    if (unlikely(length > room))
        return native_recv(endpoint, from, data, room);

    struct peer *peer = likely(is_short(length)) ? receive_simply(frame, from) : NULL;

    if (unlikely(!peer))
        return native_recv(endpoint, from, data, room);
    copy_short(data, native->engine.next_frame++->data + HEADER_SIZE, length);
    return leave_with_message(native, peer, length);
}

ALWAYS_INLINE ssize_t receive_after_poll(struct urds_endpoint *endpoint, struct urds_addr *from,
                                         void *data, size_t room, bool has_frames)
{
    struct native_endpoint *native = native_of(endpoint);

    if (has_frames)
        return native_receive_polled(endpoint, from, data, room);
    if (unlikely(native->engine.receive_needs_slow_path))
        return native_recv(endpoint, from, data, room);
    native_leave(native);
    return -EAGAIN;
}

static NOINLINE ssize_t refill_and_receive(struct urds_endpoint *endpoint, struct urds_addr *from,
                                           void *data, size_t room)
{
    return receive_after_poll(endpoint, from, data, room,
                              receive_refill(&native_of(endpoint)->engine));
}

static NOINLINE ssize_t receive_batch(struct urds_endpoint *endpoint, struct urds_addr *from,
                                      void *data, size_t room, unsigned count)
{
    return receive_after_poll(endpoint, from, data, room,
                              begin_batch(&native_of(endpoint)->engine, count));
}

/* A single frame is what a round trip waits for, so it is taken without beginning a batch. */
ssize_t native_poll_and_receive(struct urds_endpoint *endpoint, struct urds_addr *from, void *data,
                                size_t room)
{
    struct native_endpoint *native = native_of(endpoint);
    struct engine *engine = &native->engine;

    if (!refill_is_one_poll(engine))
        return refill_and_receive(endpoint, from, data, room);

    /* In memory, each costs a store and a load. In a register it would cost a move as well. */
    struct urds_addr *volatile kept_from = from;
    void *volatile kept_data = data;
    volatile size_t kept_room = room;
    unsigned count = poll_frames(engine, engine->polled[0]);

    if (unlikely(count != 1))
        return receive_batch(endpoint, kept_from, kept_data, kept_room, count);

    const uint8_t *payload = engine->frames->data + HEADER_SIZE;
    size_t length = engine->frames->length - HEADER_SIZE;
    struct peer *peer =
        fits_short_path(length, kept_room) ? receive_simply(engine->frames, kept_from) : NULL;

    if (unlikely(!peer))
        return receive_batch(endpoint, kept_from, kept_data, kept_room, 1);
    engine->saw_frames = true;
    engine->drained = false;
    copy_short(kept_data, payload, length);
    return leave_with_message(native, peer, length);
}

ssize_t native_borrow(struct urds_endpoint *endpoint, struct urds_addr *from, const void **data)
{
    struct native_endpoint *native = native_enter(endpoint);
    ssize_t length = receive_message(&native->engine, from, SIZE_MAX, data);

    native_leave(native);
    return length;
}

void native_release(struct urds_endpoint *endpoint)
{
    struct native_endpoint *native = native_enter(endpoint);

    receive_release_borrowed(&native->engine);
    native_leave(native);
}

/* Only the application's own calls change the cookie, so reading it needs no lock. */
uint64_t native_recv_cookie(const struct urds_endpoint *endpoint)
{
    return native_of(endpoint)->engine.received_cookie;
}
