/* The events of a relayed endpoint. Most come from the gateway, through a ring. The endpoint makes
 * its own only when the gateway has gone. */
#include <stdio.h>

#include "rds/backend/relayed/endpoint.h"

static void push(struct relayed_endpoint *client, const struct urds_event *event)
{
    event_queue_push(&client->events, event, client->destination_count);
}

/* The gateway is not trusted, so the loop is bounded and the strings are terminated here. */
void relayed_collect_events(struct relayed_endpoint *client)
{
    struct relay_ring *ring = &client->relay.rings[RELAY_EVENTS];
    _Atomic uint64_t *dropped = &client->relay.control->events_dropped;
    const struct urds_event *shared;

    for (uint64_t left = ring->size / sizeof(*shared);
         left && (shared = relay_ring_peek(ring, sizeof(*shared))); left--) {
        struct urds_event event = *shared;

        event.detail[sizeof(event.detail) - 1] = '\0';
        event.path.device[sizeof(event.path.device) - 1] = '\0';
        relay_ring_consume(ring, sizeof(event));
        push(client, &event);
    }
    if (atomic_load(dropped))
        client->events.dropped += atomic_exchange(dropped, 0);
}

void relayed_add_event(struct relayed_endpoint *client, const struct destination *destination,
                       struct urds_event event)
{
    event.time_ns = clock_read(CLOCK_REALTIME);
    event.local = client->base.attr.local;
    event.peer = destination->addr;
    event.path = client->path;
    event.reason = URDS_REASON_DISCONNECTED;
    snprintf(event.detail, sizeof(event.detail),
             "it is this host's gateway that has stopped: start `rdsd --gateway` again");
    relayed_collect_events(client); /* the gateway's last events came first */
    push(client, &event);
}

bool relayed_next_event(struct urds_endpoint *endpoint, struct urds_event *event)
{
    struct relayed_endpoint *client = relayed_of(endpoint);

    relayed_poll_gateway(client);
    relayed_collect_events(client);
    return event_queue_pop(&client->events, &endpoint->attr.local, clock_read(CLOCK_REALTIME),
                           event);
}
