#include "rds/core/events.h"

#include <stdlib.h>

#include "rds/core/peers.h"
#include "rds/state/publisher.h"

#define MIN_EVENT_LIMIT 1024U
#define EVENTS_PER_PEER 4U

struct queued_event {
    struct cds_list_head node;
    struct urds_event event;
};

static struct queued_event *pop_oldest(struct engine *engine)
{
    engine->event_count--;
    return cds_list_entry(queue_pop(&engine->events), struct queued_event, node);
}

static void emit(struct peer *peer, struct urds_event *event)
{
    struct engine *engine = peer->engine;
    bool full = engine->event_count >= MIN_EVENT_LIMIT + EVENTS_PER_PEER * engine->peer_count;
    struct queued_event *queued = full ? pop_oldest(engine) : malloc(sizeof(*queued));

    event->size = sizeof(*event);
    event->time_ns = engine->now + engine->wall_offset;
    event->local = peer->local;
    event->peer = peer->addr;
    event->path = peer->path;
    publisher_event(engine->publisher, event);
    engine->events_dropped += full || !queued;
    if (!queued)
        return;
    queued->event = *event;
    cds_list_add_tail(&queued->node, &engine->events);
    engine->event_count++;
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
        /* Never 0, which would mean that there was no outage. */
        event.outage_ns = (peer->engine->now - peer->down_since) | 1;
    }
    emit(peer, &event);
}

void events_link_down(struct peer *peer, bool was_up)
{
    struct urds_event event = {.type = URDS_EVENT_LINK_DOWN, .was_up = was_up};

    emit_with_cause(peer, &event, &peer->cause);
}

static uint32_t undelivered_index(const struct engine *engine, const struct urds_addr *peer)
{
    uint32_t i = 0;

    while (i < engine->undelivered_count && !addr_equal(&engine->undelivered[i], peer))
        i++;
    return i;
}

static void remember_undelivered(struct engine *engine, const struct urds_addr *peer)
{
    if (engine->undelivered_count > UNDELIVERED_PEERS ||
        undelivered_index(engine, peer) < engine->undelivered_count)
        return;
    if (engine->undelivered_count < UNDELIVERED_PEERS)
        engine->undelivered[engine->undelivered_count] = *peer;
    engine->undelivered_count++;
}

bool events_take_undelivered(struct engine *engine, const struct urds_addr *peer)
{
    uint32_t count = engine->undelivered_count;

    if (!peer) {
        engine->undelivered_count = 0;
        return count != 0;
    }
    if (count > UNDELIVERED_PEERS)
        return true;

    uint32_t i = undelivered_index(engine, peer);

    if (i < count)
        engine->undelivered[i] = engine->undelivered[--engine->undelivered_count];
    return i < count;
}

void events_undeliverable(struct peer *peer, struct outbox_census census, const struct cause *cause)
{
    struct urds_event event = {
        .type = URDS_EVENT_UNDELIVERABLE,
        .first_id = census.first,
        .last_id = census.last,
        .in_doubt = census.started,
        .unsent = census.unstarted,
    };

    if (!census.first)
        return;
    peer->engine->counters[URDS_SEND_UNDELIVERABLE] += census.started + census.unstarted;
    remember_undelivered(peer->engine, &peer->addr);
    emit_with_cause(peer, &event, cause);
}

bool events_next(struct engine *engine, struct urds_event *event)
{
    if (engine->events_dropped) {
        *event = (struct urds_event){.size = sizeof(*event),
                                     .type = URDS_EVENT_OVERFLOW,
                                     .time_ns = engine->now + engine->wall_offset,
                                     .local = engine->config.local,
                                     .unsent = engine->events_dropped};
        engine->events_dropped = 0;
        return true;
    }
    if (!engine->event_count)
        return false;

    struct queued_event *queued = pop_oldest(engine);

    *event = queued->event;
    free(queued);
    return true;
}

void events_clear(struct engine *engine)
{
    struct queued_event *queued, *next;

    cds_list_for_each_entry_safe(queued, next, &engine->events, node)
        free(queued);
}
