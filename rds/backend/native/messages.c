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

ssize_t native_receive_polled(struct urds_endpoint *endpoint, struct urds_addr *from, void *data,
                              size_t room)
{
    return receive_from_batch(endpoint, from, data, room);
}

ssize_t native_poll_and_receive(struct urds_endpoint *endpoint, struct urds_addr *from, void *data,
                                size_t room)
{
    struct native_endpoint *native = native_of(endpoint);

    if (receive_poll(&native->engine))
        return receive_from_batch(endpoint, from, data, room);
    if (unlikely(native->engine.receive_needs_slow_path))
        return native_recv(endpoint, from, data, room);
    native_leave(native);
    return -EAGAIN;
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
