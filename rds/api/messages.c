/* The public calls that send and receive. */
#include <limits.h>

#include "rds/backend/native/gate.h"
#include "rds/base/error.h"
#include "rds/engine/receive.h"
#include "rds/engine/send.h"

/* Ignoring URDS_NOTIFY would leave the program waiting for a notice. */
static COLD int refuse_flags(unsigned flags)
{
    return explain(-EINVAL, "a send has flags %#x; give 0 or URDS_MORE, or use urds_send_request",
                   flags);
}

static NOINLINE int send_any(struct urds_endpoint *endpoint, const struct urds_addr *to,
                             const void *data, size_t length, unsigned flags)
{
    if (unlikely(flags & ~URDS_MORE))
        return refuse_flags(flags);

    int result = gate_enter(endpoint);

    if (likely(!result))
        result = send_message(&endpoint->engine, to, data, length, flags);
    else if (result == GATE_DIVERT)
        result = DIVERT(endpoint, send, to, data, length);
    gate_leave(endpoint);
    return result;
}

int urds_send(struct urds_endpoint *endpoint, const struct urds_addr *to, const void *data,
              size_t length, unsigned flags)
{
    if (flags || !gate_try_enter(endpoint) || !send_short(&endpoint->engine, to, data, length))
        return send_any(endpoint, to, data, length, flags);
    gate_leave(endpoint);
    return 0;
}

int urds_send_batch(struct urds_endpoint *endpoint, const struct urds_message *messages,
                    unsigned count)
{
    int result = gate_enter(endpoint);
    unsigned sent = 0;

    if (result)
        return result < 0 ? result : backend_send_batch(endpoint, messages, count);
    for (count = min_u32(count, INT_MAX); sent < count; sent++) {
        const struct urds_message *message = &messages[sent];

        result = send_message(&endpoint->engine, &message->peer, message->data, message->length,
                              URDS_MORE);
        if (result)
            break;
    }
    send_held_messages(&endpoint->engine);
    gate_leave(endpoint);
    return sent ? (int)sent : result;
}

ALWAYS_INLINE void *reserve(struct engine *engine, struct peer *peer, size_t length)
{
    engine->reserved_peer = peer;
    engine->reserved_after = peer->sent;
    engine->reserved_length = length;
    return send_payload(peer);
}

ALWAYS_INLINE bool is_reserved(const struct engine *engine, size_t length)
{
    const struct peer *peer = engine->reserved_peer;

    return likely(peer && peer->sent == engine->reserved_after &&
                  length <= engine->reserved_length);
}

static NOINLINE int reserve_any(struct urds_endpoint *endpoint, const struct urds_addr *to,
                                size_t length, void **data)
{
    struct engine *engine = &endpoint->engine;
    struct peer *peer;
    int result = gate_enter(endpoint);

    if (unlikely(result))
        return result < 0 ? result : DIVERT(endpoint, reserve, to, length, data);
    engine->reserved_peer = NULL;
    result = send_prepare(engine, to, length, &peer);
    if (likely(!result))
        *data = reserve(engine, peer, length);
    gate_leave(endpoint);
    return result;
}

int urds_send_reserve(struct urds_endpoint *endpoint, const struct urds_addr *to, size_t length,
                      void **data)
{
    struct peer *peer =
        gate_try_enter(endpoint) ? send_ready_peer(&endpoint->engine, to, length) : NULL;

    if (unlikely(!peer))
        return reserve_any(endpoint, to, length, data);
    *data = reserve(&endpoint->engine, peer, length);
    gate_leave(endpoint);
    return 0;
}

static NOINLINE int commit_any(struct urds_endpoint *endpoint, size_t length, unsigned flags)
{
    if (unlikely(flags & ~URDS_MORE))
        return refuse_flags(flags);

    struct engine *engine = &endpoint->engine;
    int result = gate_enter(endpoint);

    if (unlikely(result))
        return result < 0 ? result : DIVERT(endpoint, commit, length);

    struct peer *peer = engine->reserved_peer;

    if (is_reserved(engine, length)) {
        engine->reserved_peer = NULL;
        send_commit(engine, peer, (uint32_t)length, flags);
    } else {
        result = explain(-EINVAL, "no reservation of %zu bytes stands; reserve again", length);
    }
    gate_leave(endpoint);
    return result;
}

/* A message that joins others held by URDS_MORE needs no call. */
int urds_send_commit(struct urds_endpoint *endpoint, size_t length, unsigned flags)
{
    struct engine *engine = &endpoint->engine;

    if (flags != URDS_MORE || !gate_try_enter(endpoint) || !is_reserved(engine, length))
        return commit_any(endpoint, length, flags);

    struct peer *peer = engine->reserved_peer;

    if (!peer->unsent.at || cds_list_empty(&peer->due))
        return commit_any(endpoint, length, flags);
    engine->reserved_peer = NULL;
    send_enqueue(engine, peer, (uint32_t)length);
    gate_leave(endpoint);
    return 0;
}

/* Only the program's own calls change the id, so this needs no gate. */
uint64_t urds_last_id(const struct urds_endpoint *endpoint)
{
    return endpoint->backend.ops ? DIVERT(endpoint, last_id) : endpoint->engine.last_id;
}

ALWAYS_INLINE ssize_t receive_copy(struct engine *engine, struct urds_addr *from, void *data,
                                   size_t room)
{
    const void *lent;
    ssize_t length = receive_message(engine, from, room, &lent);

    if (likely(length > 0))
        memcpy(data, lent, (size_t)length);
    engine->borrowed_frame = NULL;
    return length;
}

static NOINLINE ssize_t receive_any(struct urds_endpoint *endpoint, struct urds_addr *from,
                                    void *data, size_t room)
{
    ssize_t result = gate_enter(endpoint);

    if (likely(!result))
        result = receive_copy(&endpoint->engine, from, data, room);
    else if (result == GATE_DIVERT)
        result = DIVERT(endpoint, recv, from, data, room);
    gate_leave(endpoint);
    return result;
}

static NOINLINE ssize_t replenish_and_leave(struct urds_endpoint *endpoint, struct peer *peer,
                                            uint32_t length)
{
    credits_replenish(peer);
    gate_leave(endpoint);
    return length;
}

/* The one call comes last, so that the common case saves no registers for it. */
ALWAYS_INLINE ssize_t leave_with_message(struct urds_endpoint *endpoint, struct peer *peer,
                                         uint32_t length)
{
    if (take_receive_credit(peer))
        return replenish_and_leave(endpoint, peer, length);
    gate_leave(endpoint);
    return length;
}

ALWAYS_INLINE ssize_t receive_from_batch(struct urds_endpoint *endpoint, struct urds_addr *from,
                                         void *data, size_t room)
{
    const struct frame *frame = endpoint->engine.next_frame;
    const uint8_t *payload = frame->data + HEADER_SIZE;
    uint32_t length = frame->length - HEADER_SIZE;
    struct peer *peer =
        is_short(length) && likely(length <= room) ? receive_simply(&endpoint->engine, from) : NULL;

    if (unlikely(!peer))
        return receive_any(endpoint, from, data, room);
    copy_short(data, payload, length);
    return leave_with_message(endpoint, peer, length);
}

static NOINLINE ssize_t poll_and_receive(struct urds_endpoint *endpoint, struct urds_addr *from,
                                         void *data, size_t room)
{
    if (receive_poll(&endpoint->engine))
        return receive_from_batch(endpoint, from, data, room);
    if (unlikely(endpoint->engine.receive_needs_slow_path))
        return receive_any(endpoint, from, data, room);
    gate_leave(endpoint);
    return -EAGAIN;
}

ssize_t urds_recv(struct urds_endpoint *endpoint, struct urds_addr *from, void *data, size_t room)
{
    struct engine *engine = &endpoint->engine;

    if (!gate_try_enter(endpoint) || unlikely(engine->receive_needs_slow_path))
        return receive_any(endpoint, from, data, room);
    engine->borrowed_frame = NULL;
    if (engine->next_frame == engine->frames_end)
        return poll_and_receive(endpoint, from, data, room);
    return receive_from_batch(endpoint, from, data, room);
}

int urds_recv_batch(struct urds_endpoint *endpoint, struct urds_message *messages, unsigned count)
{
    ssize_t result = gate_enter(endpoint);
    unsigned received = 0;

    if (result)
        return result < 0 ? (int)result : backend_recv_batch(endpoint, messages, count);
    for (count = min_u32(count, INT_MAX); received < count; received++) {
        struct urds_message *message = &messages[received];

        result = receive_copy(&endpoint->engine, &message->peer, message->data, message->length);
        if (result < 0)
            break;
        message->length = (size_t)result;
        if (unlikely(endpoint->engine.received_cookie))
            count = 0;
    }
    gate_leave(endpoint);
    return received ? (int)received : (int)result;
}

static NOINLINE ssize_t borrow_any(struct urds_endpoint *endpoint, struct urds_addr *from,
                                   const void **data)
{
    ssize_t result = gate_enter(endpoint);

    if (likely(!result))
        result = receive_message(&endpoint->engine, from, SIZE_MAX, data);
    else if (result == GATE_DIVERT)
        result = DIVERT(endpoint, borrow, from, data);
    gate_leave(endpoint);
    return result;
}

ssize_t urds_recv_borrow(struct urds_endpoint *endpoint, struct urds_addr *from, const void **data)
{
    struct engine *engine = &endpoint->engine;

    if (!gate_try_enter(endpoint) || unlikely(engine->receive_needs_slow_path))
        return borrow_any(endpoint, from, data);

    const struct frame *frame = engine->next_frame;

    struct peer *peer = frame == engine->frames_end ? NULL : receive_simply(engine, from);

    if (!peer)
        return borrow_any(endpoint, from, data);

    engine->borrowed_frame = frame;
    *data = (const uint8_t *)frame->data + HEADER_SIZE;
    return leave_with_message(endpoint, peer, frame->length - HEADER_SIZE);
}

int urds_recv_release(struct urds_endpoint *endpoint)
{
    int result = gate_enter(endpoint);

    if (likely(!result))
        receive_release_borrowed(&endpoint->engine);
    else if (result == GATE_DIVERT)
        DIVERT(endpoint, release);
    gate_leave(endpoint);
    return result < 0 ? result : 0;
}
