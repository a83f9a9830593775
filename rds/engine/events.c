#include "rds/engine/events.h"

#include <search.h>
#include <stdlib.h>

#include "rds/engine/peers.h"
#include "rds/state/publisher.h"

#define MIN_EVENT_LIMIT 1024U
#define EVENTS_PER_PEER 4U
#define MIN_UNDELIVERED_LIMIT 4096U

struct queued_event {
    struct cds_list_head node;
    struct urds_event event;
};

static struct queued_event *pop_oldest(struct engine *engine)
{
    engine->event_count--;
    return cds_list_entry(list_pop(&engine->events), struct queued_event, node);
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

static int compare_addresses(const void *first, const void *second)
{
    return memcmp(first, second, sizeof(struct urds_addr));
}

static void remember_undelivered(struct engine *engine, const struct urds_addr *peer)
{
    if (tfind(peer, &engine->undelivered, compare_addresses))
        return;

    uint32_t limit = max_u32(MIN_UNDELIVERED_LIMIT, engine->config.max_peers);
    struct urds_addr *copy = engine->undelivered_count < limit ? malloc(sizeof(*copy)) : NULL;

    if (copy)
        *copy = *peer;
    if (copy && tsearch(copy, &engine->undelivered, compare_addresses)) {
        engine->undelivered_count++;
        return;
    }
    free(copy);
    engine->undelivered_overflow = true;
}

static bool take_all_undelivered(struct engine *engine)
{
    bool any = engine->undelivered_count || engine->undelivered_overflow;

    tdestroy(engine->undelivered, free);
    engine->undelivered = NULL;
    engine->undelivered_count = 0;
    engine->undelivered_overflow = false;
    return any;
}

bool events_take_undelivered(struct engine *engine, const struct urds_addr *peer)
{
    if (!peer)
        return take_all_undelivered(engine);

    struct urds_addr **found = tfind(peer, &engine->undelivered, compare_addresses);

    if (!found)
        return engine->undelivered_overflow;

    struct urds_addr *copy = *found;

    tdelete(copy, &engine->undelivered, compare_addresses);
    free(copy);
    engine->undelivered_count--;
    return true;
}

void events_undeliverable(struct peer *peer, struct send_queue_summary census,
                          const struct cause *cause)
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
    take_all_undelivered(engine);
}
