/* Waiting for what the gateway does, and reading its events. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "rds/backend/relayed/client.h"
#include "rds/base/error.h"

#define FLUSHED 0x100U /* a condition besides those of urds_wait */

static bool has_event(struct client *client)
{
    return !list_is_empty(&client->own_events) ||
           atomic_load(&client->relay.control->events_dropped) ||
           relay_ring_peek(&client->relay.rings[RELAY_EVENTS], sizeof(struct urds_event));
}

static bool is_flushed(const struct client *client, const struct destination *only)
{
    if (only)
        return !client_under_way(client, only);
    for (uint32_t i = 0; i < client->destination_count; i++)
        if (client_under_way(client, client->destinations[i]))
            return false;
    return true;
}

static unsigned check(struct client *client, unsigned wanted, const struct destination *flushing)
{
    if (wanted & FLUSHED)
        return is_flushed(client, flushing) ? FLUSHED : 0;
    client_collect_notices(client);
    return wanted & ((client_is_readable(client) ? URDS_READABLE : 0) |
                     (client_is_writable(client, wanted & URDS_WRITABLE) ? URDS_WRITABLE : 0) |
                     (has_event(client) ? URDS_EVENT : 0) |
                     (list_is_empty(&client->ended) ? 0 : URDS_NOTICE));
}

static unsigned arm(struct client *client, unsigned wanted, const struct destination *flushing)
{
    unsigned news = wanted & ~(URDS_WRITABLE | FLUSHED);

    if ((wanted & FLUSHED) || ((wanted & URDS_WRITABLE) && !list_is_empty(&client->blocked)))
        news |= RELAY_WAKE_PROGRESS;
    atomic_store(&client->relay.control->wake_mask, news);
    return check(client, wanted, flushing);
}

static int sleep_for(struct client *client, uint64_t timeout)
{
    int result = loop_sleep(&client->loop, timeout);
    bool alarmed = client->loop.control_ready && loop_run_control(&client->loop);

    if (alarmed || client->socket_ready)
        client_tend(client, true);
    client->socket_ready = false;
    return result;
}

static int await(struct client *client, unsigned wanted, const struct destination *flushing,
                 int64_t timeout_ns)
{
    uint64_t deadline = timeout_ns < 0 ? NEVER : monotonic_now() + (uint64_t)timeout_ns;
    bool spin = client->attr.wait_mode == URDS_WAIT_SPIN;

    for (int slept = 0;;) {
        if (atomic_exchange(&client->interrupted, false) || slept == -EINTR)
            return -EINTR;
        client_tend(client, false);

        unsigned ready = check(client, wanted, flushing);
        uint64_t now = monotonic_now();

        if (ready || now >= deadline || (!spin && (ready = arm(client, wanted, flushing))))
            return (int)ready;
        if (spin)
            sched_yield();
        else
            slept = sleep_for(client, deadline - now);
    }
}

int client_wait(void *state, unsigned wanted, int64_t timeout_ns)
{
    struct client *client = state;

    return await(client, wanted & ~FLUSHED, NULL, timeout_ns);
}

int client_arm(void *state, unsigned wanted)
{
    struct client *client = state;

    sleep_for(client, 0);
    return (int)arm(client, wanted & ~FLUSHED, NULL);
}

static bool take_undelivered(const struct client *client, struct destination *destination)
{
    uint64_t told = destination->undelivered_told;

    destination->undelivered_told =
        atomic_load(&client->relay.control->completions[destination->index].undelivered);
    return told != destination->undelivered_told;
}

int client_flush(void *state, const struct urds_addr *peer, int64_t timeout_ns)
{
    struct client *client = state;
    struct destination *only = peer ? client_find(client, peer) : NULL;
    char name[URDS_ADDR_TEXT];
    bool lost = false;

    if (peer && !only)
        return 0;

    int result = await(client, FLUSHED, only, timeout_ns);

    if (result < 0)
        return result;
    for (uint32_t i = 0; result && i < client->destination_count; i++)
        if (!only || client->destinations[i] == only)
            lost |= take_undelivered(client, client->destinations[i]);
    if (result && !lost)
        return 0;
    return explain(lost ? -EHOSTUNREACH : -ETIMEDOUT,
                   "messages to %s %s; see the endpoint's events or `rds-info --history`",
                   peer ? urds_addr_text(peer, name) : "some kernel peer",
                   lost ? "could not be delivered" : "were not acknowledged in time");
}

int client_next_event(void *state, struct urds_event *event)
{
    struct client *client = state;
    struct relay_ring *ring = &client->relay.rings[RELAY_EVENTS];
    uint64_t dropped;

    client_tend(client, false);

    const struct urds_event *told = relay_ring_peek(ring, sizeof(*told));
    struct own_event *own = list_is_empty(&client->own_events)
                                ? NULL
                                : cds_list_first_entry(&client->own_events, struct own_event, node);

    if (own && (!told || own->event.time_ns <= told->time_ns)) {
        *event = own->event;
        cds_list_del(&own->node);
        free(own);
    } else if (told) {
        *event = *told;
        event->detail[sizeof(event->detail) - 1] = '\0';
        event->path.device[sizeof(event->path.device) - 1] = '\0';
        relay_ring_consume(ring, sizeof(*told));
    } else if ((dropped = atomic_exchange(&client->relay.control->events_dropped, 0))) {
        *event = (struct urds_event){.type = URDS_EVENT_OVERFLOW,
                                     .time_ns = clock_read(CLOCK_REALTIME),
                                     .local = client->attr.local,
                                     .unsent = dropped};
    } else {
        return -EAGAIN;
    }
    return 0;
}
