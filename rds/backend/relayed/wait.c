/* Waiting on a relayed endpoint. Before it sleeps, the endpoint writes what it is waiting for to
 * the shared wake mask, and then checks once more. rds/relay/format.h says why no wake-up is lost.
 */
#include "rds/backend/wait.h"

#include "rds/backend/relayed/endpoint.h"

static int check_wanted(struct waiter *waiter)
{
    struct relayed_endpoint *client = relayed_of(waiter->endpoint);

    relayed_poll_gateway(client);
    relayed_collect_notices(client);
    relayed_collect_events(client);
    relayed_check_room(client);

    unsigned ready = (relayed_is_readable(client) ? URDS_READABLE : 0) |
                     (client->writable ? URDS_WRITABLE : 0) |
                     (event_queue_is_readable(&client->events) ? URDS_EVENT : 0) |
                     (request_queue_has_notices(&client->requests) ? URDS_NOTICE : 0);

    client->writable &= !(waiter->wanted & URDS_WRITABLE);
    return (int)(ready & waiter->wanted);
}

static int arm_wanted(struct waiter *waiter)
{
    struct relayed_endpoint *client = relayed_of(waiter->endpoint);
    unsigned mask = waiter->wanted & ~URDS_WRITABLE;

    /* Only while a destination is blocked, since every acknowledgement would wake us. */
    if ((waiter->wanted & URDS_WRITABLE) && !list_is_empty(&client->blocked))
        mask |= RELAY_WAKE_PROGRESS | RELAY_WAKE_NOTICE;
    atomic_store(&client->relay.control->wake_mask, mask);
    return check_wanted(waiter);
}

int relayed_wait(struct urds_endpoint *endpoint, unsigned wanted, int64_t timeout_ns)
{
    struct waiter waiter = {
        .check = check_wanted, .arm = arm_wanted, .endpoint = endpoint, .wanted = wanted};

    return backend_wait(&waiter, timeout_ns);
}

int relayed_arm(struct urds_endpoint *endpoint, unsigned wanted)
{
    backend_clear_wakeups(endpoint);
    return arm_wanted(&(struct waiter){.endpoint = endpoint, .wanted = wanted});
}

static int check_flushed(struct waiter *waiter)
{
    struct relayed_endpoint *client = relayed_of(waiter->endpoint);

    relayed_poll_gateway(client);
    if (waiter->peer) {
        const struct destination *known = destination_find(client, waiter->peer);

        return !known || !destination_outstanding(client, known);
    }
    for (uint32_t i = 0; i < client->destination_count; i++)
        if (destination_outstanding(client, client->destinations[i]))
            return 0;
    return 1;
}

static int arm_flushed(struct waiter *waiter)
{
    atomic_store(&relayed_of(waiter->endpoint)->relay.control->wake_mask, RELAY_WAKE_PROGRESS);
    return check_flushed(waiter);
}

int relayed_flush(struct urds_endpoint *endpoint, const struct urds_addr *peer, int64_t timeout_ns)
{
    struct waiter waiter = {
        .check = check_flushed, .arm = arm_flushed, .endpoint = endpoint, .peer = peer};
    int result = backend_wait(&waiter, timeout_ns);

    if (result <= 0)
        return result ?: -ETIMEDOUT;
    return destinations_take_undelivered(relayed_of(endpoint), peer) ? -EHOSTUNREACH : 0;
}

bool relayed_linger(struct urds_endpoint *endpoint)
{
    struct relayed_endpoint *client = relayed_of(endpoint);
    struct waiter waiter = {.check = check_flushed, .arm = arm_flushed, .endpoint = endpoint};

    /* Earlier losses have had their events, and do not count against the close. */
    destinations_take_undelivered(client, NULL);
    return backend_linger(&waiter) > 0 && !destinations_take_undelivered(client, NULL);
}
