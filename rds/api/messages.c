/* The public calls that send and receive.
 *
 * Five of them have a fast path, which is inlined from the native back end. Its test lets through
 * only arguments that are certainly valid. Everything else goes to a function that is not inlined,
 * which makes the full checks and calls the endpoint's back end. */
#include <limits.h>

#include "rds/api/checks.h"
#include "rds/backend/native/fast_path.h"

/* Whether the endpoint has the fast path, and the pointer is not NULL. */
ALWAYS_INLINE bool is_fast(const struct urds_endpoint *endpoint, const void *pointer)
{
    return likely(endpoint) && likely((uintptr_t)pointer > endpoint->fast_path);
}

/* If URDS_NOTIFY were ignored, the program would wait for a notice that never comes. */
static int check_send_flags(unsigned flags)
{
    if (likely(!(flags & ~URDS_MORE)))
        return 0;
    return explain(-EINVAL, "a send has flags %#x; give 0 or URDS_MORE, or use urds_send_request",
                   flags);
}

static int check_destination(const struct urds_addr *to, const char *call)
{
    return likely(to) ? 0 : refuse_null(call, "a destination address");
}

static NOINLINE int checked_send(struct urds_endpoint *endpoint, const struct urds_addr *to,
                                 const void *data, size_t length, unsigned flags)
{
    static const char call[] = "urds_send";

    return check_endpoint(endpoint, call) ?: check_destination(to, call) ?: check_send_flags(flags)
               ?: check_message(endpoint, data, length, call)
               ?: endpoint->ops->send(endpoint, to, data, length, flags);
}

int urds_send(struct urds_endpoint *endpoint, const struct urds_addr *to, const void *data,
              size_t length, unsigned flags)
{
    if (unlikely(!data) || !is_fast(endpoint, to) || unlikely(flags))
        return checked_send(endpoint, to, data, length, flags);
    if (likely(is_short(length)))
        return fast_send(endpoint, to, data, length);
    return native_send(endpoint, to, data, length, 0);
}

static int check_batch(const struct urds_endpoint *endpoint, const struct urds_message *messages,
                       unsigned count, const char *call)
{
    return check_endpoint(endpoint, call)
               ?: (messages || !count ? 0 : refuse_null(call, "an array of messages"));
}

int urds_send_batch(struct urds_endpoint *endpoint, const struct urds_message *messages,
                    unsigned count)
{
    int result = check_batch(endpoint, messages, count, __func__);
    unsigned sent = 0;

    if (result)
        return result;
    for (count = min_u32(count, INT_MAX); sent < count; sent++) {
        const struct urds_message *message = &messages[sent];

        result = check_message(endpoint, message->data, message->length, __func__)
                     ?: endpoint->ops->send(endpoint, &message->peer, message->data,
                                            message->length, URDS_MORE);
        if (result)
            break;
    }
    if (endpoint->ops->send_held)
        endpoint->ops->send_held(endpoint);
    return sent ? (int)sent : result;
}

static NOINLINE int checked_reserve(struct urds_endpoint *endpoint, const struct urds_addr *to,
                                    size_t length, void **data)
{
    static const char call[] = "urds_send_reserve";
    int result = check_endpoint(endpoint, call) ?: check_destination(to, call);

    if (result)
        return result;
    if (!data)
        return refuse_null(call, "a place for the pointer to the reserved bytes");
    return check_message(endpoint, data, length, call)
               ?: endpoint->ops->reserve(endpoint, to, length, data);
}

int urds_send_reserve(struct urds_endpoint *endpoint, const struct urds_addr *to, size_t length,
                      void **data)
{
    if (is_fast(endpoint, to) && likely(data) && likely(fast_reserve(endpoint, to, length, data)))
        return 0;
    return checked_reserve(endpoint, to, length, data);
}

static NOINLINE int checked_commit(struct urds_endpoint *endpoint, size_t length, unsigned flags)
{
    return check_endpoint(endpoint, "urds_send_commit") ?: check_send_flags(flags)
               ?: endpoint->ops->commit(endpoint, length, flags);
}

int urds_send_commit(struct urds_endpoint *endpoint, size_t length, unsigned flags)
{
    if (flags == URDS_MORE && endpoint && endpoint->fast_path == FAST_PATH_ON)
        return fast_commit_more(endpoint, length);
    return checked_commit(endpoint, length, flags);
}

uint64_t urds_last_id(const struct urds_endpoint *endpoint)
{
    if (unlikely(!endpoint)) {
        refuse_null(__func__, "an endpoint");
        return 0;
    }
    return endpoint->ops->last_id(endpoint);
}

static NOINLINE ssize_t checked_recv(struct urds_endpoint *endpoint, struct urds_addr *from,
                                     void *data, size_t room)
{
    int result = check_endpoint(endpoint, "urds_recv");

    if (result)
        return result;
    if (!data && room)
        return refuse_null("urds_recv", "a buffer");
    return endpoint->ops->recv(endpoint, from, data, room);
}

ssize_t urds_recv(struct urds_endpoint *endpoint, struct urds_addr *from, void *data, size_t room)
{
    if (is_fast(endpoint, data))
        return fast_recv(endpoint, from, data, room);
    return checked_recv(endpoint, from, data, room);
}

int urds_recv_batch(struct urds_endpoint *endpoint, struct urds_message *messages, unsigned count)
{
    int result = check_batch(endpoint, messages, count, __func__);
    unsigned received = 0;

    if (result)
        return result;
    for (count = min_u32(count, INT_MAX); received < count;) {
        struct urds_message *message = &messages[received];
        ssize_t length = urds_recv(endpoint, &message->peer, message->data, message->length);

        if (length < 0)
            return received ? (int)received : (int)length;
        message->length = (size_t)length;
        received++;
        /* urds_recv_cookie can only give the cookie of the last message. */
        if (unlikely(endpoint->ops->recv_cookie(endpoint)))
            break;
    }
    return (int)received;
}

static NOINLINE ssize_t checked_borrow(struct urds_endpoint *endpoint, struct urds_addr *from,
                                       const void **data)
{
    int result = check_endpoint(endpoint, "urds_recv_borrow");

    if (result)
        return result;
    if (!data)
        return refuse_null("urds_recv_borrow", "a place for the pointer to the message");
    return endpoint->ops->borrow(endpoint, from, data);
}

ssize_t urds_recv_borrow(struct urds_endpoint *endpoint, struct urds_addr *from, const void **data)
{
    if (is_fast(endpoint, data))
        return fast_borrow(endpoint, from, data);
    return checked_borrow(endpoint, from, data);
}

int urds_recv_release(struct urds_endpoint *endpoint)
{
    int result = check_endpoint(endpoint, __func__);

    if (!result && endpoint->ops->release)
        endpoint->ops->release(endpoint);
    return result;
}
