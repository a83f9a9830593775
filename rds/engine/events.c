#include "rds/engine/events.h"

#include <string.h>

#include "rds/state/publisher.h"

static void emit(struct peer *peer, struct urds_event *event)
{
    struct engine *engine = peer->engine;

    event->size = sizeof(*event);
    event->time_ns = engine->now + engine->wall_offset;
    event->local = peer->local;
    event->peer = peer->addr;
    event->path = peer->path;
    publisher_event(engine->publisher, event);
    event_queue_push(&engine->events, event, engine->peer_count);
}

static void emit_with_cause(struct peer *peer, struct urds_event *event, const struct cause *cause)
{
    event->reason = (uint16_t)cause->reason;
    strncpy(event->detail, cause->detail, sizeof(event->detail));
    emit(peer, event);
}

void events_link_up(struct peer *peer)
{
    struct urds_event event = {.type = URDS_EVENT_LINK_UP};

    if (peer->down_since) {
        event.reason = (uint16_t)peer->outage_reason;
        /* The low bit is set because 0 would mean that there was no outage. */
        event.outage_ns = (peer->engine->now - peer->down_since) | 1;
    }
    emit(peer, &event);
}

void events_link_down(struct peer *peer, bool was_up)
{
    struct urds_event event = {.type = URDS_EVENT_LINK_DOWN, .was_up = was_up};

    emit_with_cause(peer, &event, &peer->cause);
}

void events_undeliverable(struct peer *peer, struct send_queue_summary summary,
                          const struct cause *cause)
{
    struct urds_event event = {
        .type = URDS_EVENT_UNDELIVERABLE,
        .first_id = summary.first,
        .last_id = summary.last,
        .in_doubt = summary.started,
        .unsent = summary.unstarted,
    };

    if (!summary.first)
        return;
    peer->engine->counters[URDS_SEND_UNDELIVERABLE] += summary.started + summary.unstarted;
    undelivered_add(&peer->engine->undelivered, &peer->addr, peer->engine->config.max_peers);
    emit_with_cause(peer, &event, cause);
}

bool events_next(struct engine *engine, struct urds_event *event)
{
    return event_queue_pop(&engine->events, &engine->config.local,
                           engine->now + engine->wall_offset, event);
}

void events_clear(struct engine *engine)
{
    event_queue_destroy(&engine->events);
    undelivered_take(&engine->undelivered, NULL);
}

bool events_take_undelivered(struct engine *engine, const struct urds_addr *peer)
{
    return undelivered_take(&engine->undelivered, peer);
}
