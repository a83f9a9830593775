/* The public calls, for an endpoint that reaches kernel peers. */
#include "rds/backend/relayed/backend.h"

#include <errno.h>

#include "rds/backend/relayed/client.h"
#include "rds/base/error.h"

static int close_client(void *state)
{
    struct client *client = state;
    uint64_t deadline = monotonic_now() + client->attr.linger_ms * MILLISECOND;
    int result;

    client_flush(client, NULL, 0); /* what was given up on earlier has had its event */
    do
        result = client_flush(client, NULL, (int64_t)time_until(deadline));
    while (result == -EINTR);
    client_free(client);
    return result ? -ETIMEDOUT : 0;
}

static int commit(void *state, size_t length)
{
    return client_commit(state,
                         (struct relay_envelope){.length = (uint32_t)min_u64(length, UINT32_MAX)});
}

static int send_copy(void *state, const struct urds_addr *to, const void *data, size_t length)
{
    return client_request(state,
                          &(struct urds_request){.peer = *to, .data = data, .length = length});
}

static uint64_t last_id(const void *state)
{
    return ((const struct client *)state)->last_id;
}

static struct relay_call call_about(struct client *client, enum relay_opcode verb,
                                    const struct urds_addr *peer)
{
    const struct destination *known = client_find(client, peer);

    return (struct relay_call){
        .opcode = verb, .addr = *peer, .flow = known ? known->index : RELAY_FLOWS};
}

static int cancel(void *state, const struct urds_addr *peer)
{
    struct client *client = state;

    if (client->reserved_for == client_find(client, peer))
        client->reserved_for = NULL;
    return client_call(client, call_about(client, RELAY_CANCEL, peer), NULL);
}

static int reset(void *state, const struct urds_addr *peer)
{
    int result = client_call(
        state, call_about(state, RELAY_RESET, peer ? peer : &(struct urds_addr){0}), NULL);

    return result == -ECONNRESET ? 0 : result;
}

static ssize_t receive_copy(void *state, struct urds_addr *from, void *data, size_t room)
{
    const void *lent;
    ssize_t length = client_borrow(state, from, room, &lent);

    if (length > 0)
        memcpy(data, lent, (size_t)length);
    client_end_loan(state);
    return length;
}

static ssize_t borrow(void *state, struct urds_addr *from, const void **data)
{
    return client_borrow(state, from, SIZE_MAX, data);
}

static uint64_t cookie(const void *state)
{
    return ((const struct client *)state)->received_cookie;
}

static void interrupt(void *state)
{
    struct client *client = state;

    atomic_store(&client->interrupted, true);
    eventfd_raise(client->loop.wakeup_fd);
}

static int descriptor(const void *state)
{
    return ((const struct client *)state)->loop.sleep_epoll;
}

static void counters(void *state, uint64_t values[URDS_COUNTERS])
{
    const struct client *client = state;

    for (size_t i = 0; i < URDS_COUNTERS; i++)
        values[i] = atomic_load(&client->relay.control->counters[i]);
}

static int describe_link(void *state, const struct urds_addr *peer, struct urds_link_info *info)
{
    struct client *client = state;
    const struct destination *known = client_find(client, peer);
    struct relay_reply answer;
    int result = client_check_peer(client, peer);

    if (!result)
        result = client_call(client, call_about(client, RELAY_LINK, peer), &answer);
    if (result == -ECONNRESET)
        *info = (struct urds_link_info){
            .state = URDS_LINK_DOWN, .reason = URDS_REASON_DISCONNECTED, .path = client->path};
    else if (result)
        return result;
    else
        *info = relay_reply_link(&answer);
    info->path.device[sizeof(info->path.device) - 1] = '\0';
    info->local = client->attr.local;
    info->peer = *peer;
    info->sent = known ? known->sent : 0;
    info->sent_bytes = known ? known->sent_bytes : 0;
    info->received = known ? known->received : 0;
    info->received_bytes = known ? known->received_bytes : 0;
    return 0;
}

/* A cookie may go out in a payload, so asking for one also brings the stage up to date. */
static uint64_t region_cookie(void *state, const struct urds_region *region)
{
    struct staged_region *staged = (struct staged_region *)region;

    (void)state;
    client_publish_region(staged, false);
    return client_region_cookie(staged);
}

static int open_client(void **state, struct urds_attr *attr)
{
    struct client *client;
    int result = client_open(&client, attr);

    if (result)
        return result;
    attr->local = client->attr.local;
    *state = client;
    return 0;
}

const struct backend_ops gateway_backend = {
    .open = open_client,
    .close = close_client,
    .send = send_copy,
    .reserve = client_reserve,
    .commit = commit,
    .last_id = last_id,
    .flush = client_flush,
    .cancel = cancel,
    .reset = reset,
    .recv = receive_copy,
    .borrow = borrow,
    .release = client_end_loan,
    .cookie = cookie,
    .wait = client_wait,
    .interrupt = interrupt,
    .fd = descriptor,
    .arm = client_arm,
    .next_event = client_next_event,
    .counters = counters,
    .link = describe_link,
    .region_register = client_register,
    .region_release = client_release,
    .region_cookie = region_cookie,
    .request = client_request,
    .next_notices = client_next_notices,
};
