/* An endpoint's file takes 8 KiB, plus 560 bytes a link, 240 an address pair, 470 an event, and
 * 24 KiB once messages queue. */
#include "rds/state/publisher.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "rds/base/clock.h"
#include "rds/base/util.h"
#include "rds/state/contents.h"
#include "rds/state/folder.h"
#include "rds/state/store.h"

#define FAILURES_KEPT 512
#define ROUTINE_EVENTS_KEPT 32

struct event_ring {
    uint32_t next, length;
    uint32_t *cells;
};

/* A cell is identified by its offset, and 0 means none. The `note` of a link's cell is the offset
 * of its pair's cell. In a free cell it is the offset of the next free one. */
struct publisher {
    struct store store;
    uint32_t counters, messages, free_link;
    uint32_t pair_count, pairs_max;
    void *pairs; /* a tsearch tree of the first copy in each pair's cell, whose key is constant */
    /* These are separate, so that many ordinary connections cannot push a failure out of the
     * history. */
    struct event_ring failures, routine;
    uint32_t failure_cells[FAILURES_KEPT], routine_cells[ROUTINE_EVENTS_KEPT];
};

static bool is_publishing(const struct publisher *publisher)
{
    return publisher && publisher->store.header;
}

static uint64_t room_for(enum cell_kind kind, unsigned copies, uint64_t count)
{
    return count * (sizeof(struct cell) + copies * cell_record_size(kind));
}

static uint64_t largest_file(uint32_t links, uint32_t pairs)
{
    return sizeof(struct state_header) + room_for(CELL_COUNTERS, 2, 1) +
           room_for(CELL_MESSAGES, 2, 1) + room_for(CELL_LINK, 2, links) +
           room_for(CELL_PAIR, 2, pairs) +
           room_for(CELL_HISTORY, 1, FAILURES_KEPT + ROUTINE_EVENTS_KEPT);
}

struct publisher *publisher_open(const struct published_endpoint *endpoint)
{
    struct publisher *publisher = calloc(1, sizeof(*publisher));

    if (!publisher)
        return NULL;
    publisher->pairs_max = max_u32(endpoint->max_peers, STATE_PAIRS_MAX);
    if (!store_open(&publisher->store, endpoint,
                    largest_file(endpoint->max_peers, publisher->pairs_max))) {
        free(publisher);
        return NULL;
    }
    struct state_counters counters = {.updated_ns = publisher->store.header->opened_ns};
    /* This fits in the memory that came with the header. */
    publisher->counters = store_append(&publisher->store, CELL_COUNTERS, 2, &counters);
    publisher->failures = (struct event_ring){0, FAILURES_KEPT, publisher->failure_cells};
    publisher->routine = (struct event_ring){0, ROUTINE_EVENTS_KEPT, publisher->routine_cells};
    return publisher;
}

static void leave_in_place(void *pair)
{
    (void)pair;
}

void publisher_close(struct publisher *publisher)
{
    if (!publisher)
        return;
    tdestroy(publisher->pairs, leave_in_place);
    if (is_publishing(publisher))
        store_close(&publisher->store);
    free(publisher);
}

void publisher_disown(struct publisher *publisher)
{
    if (is_publishing(publisher))
        store_disown(&publisher->store);
}

/* Each field stands alone, so a reader may see any mix of old and new. */
void publisher_settings(struct publisher *publisher, const struct urds_attr *attr)
{
    if (!is_publishing(publisher))
        return;
    struct published_endpoint *endpoint = &publisher->store.header->endpoint;

    endpoint->tos = attr->tos;
    endpoint->send_buffer = attr->send_buffer;
    endpoint->receive_buffer = attr->receive_buffer;
}

void publisher_counters(struct publisher *publisher, const uint64_t values[URDS_COUNTERS],
                        int congested)
{
    if (!is_publishing(publisher))
        return;
    struct cell *cell = store_cell(&publisher->store, publisher->counters);
    struct state_counters *counters = cell_begin(cell);

    counters->updated_ns = clock_read(CLOCK_REALTIME);
    counters->congested = congested != 0;
    memcpy(counters->values, values, URDS_COUNTERS * sizeof(*values));
    cell_commit(cell);
}

void publisher_messages(struct publisher *publisher, const struct urds_queued_message *messages,
                        unsigned count)
{
    if (!is_publishing(publisher))
        return;
    if (!publisher->messages && count)
        publisher->messages = store_append(&publisher->store, CELL_MESSAGES, 2, NULL);
    if (!publisher->messages)
        return;
    struct cell *cell = store_cell(&publisher->store, publisher->messages);
    struct state_messages *copy = cell_begin(cell);

    copy->count = min_u32(count, PUBLISHED_MESSAGES_MAX);
    if (count)
        memcpy(copy->list, messages, copy->count * sizeof(*messages));
    cell_commit(cell);
}

static bool is_routine(const struct urds_event *event)
{
    if (event->type == URDS_EVENT_LINK_UP)
        return event->outage_ns == 0 &&
               (event->reason == URDS_REASON_NONE || event->reason == URDS_REASON_CLOSED);
    return event->type == URDS_EVENT_LINK_DOWN && event->reason == URDS_REASON_CLOSED;
}

void publisher_event(struct publisher *publisher, const struct urds_event *event)
{
    if (!is_publishing(publisher) || event->type == URDS_EVENT_OVERFLOW)
        return;
    struct event_ring *ring = is_routine(event) ? &publisher->routine : &publisher->failures;
    struct urds_history_view entry = {
        .kind = is_routine(event) ? URDS_HISTORY_ROUTINE : URDS_HISTORY_FAILURE,
        .event = *event,
    };

    entry.event.size = sizeof(entry.event);
    if (!ring->cells[ring->next])
        ring->cells[ring->next] = store_append(&publisher->store, CELL_HISTORY, 1, NULL);
    if (!ring->cells[ring->next])
        ring->next = 0; /* the file cannot grow, so wrap around early */
    if (!ring->cells[ring->next])
        return;
    cell_write(store_cell(&publisher->store, ring->cells[ring->next]), &entry);
    ring->next = (ring->next + 1) % ring->length;
}

static uint32_t find_pair(struct publisher *publisher, const struct urds_pair_view *key)
{
    struct store *store = &publisher->store;
    const char *const *found = tfind(key, &publisher->pairs, pair_order);

    if (found)
        return (uint32_t)((size_t)(*found - (const char *)store->header) - sizeof(struct cell));
    if (publisher->pair_count == publisher->pairs_max) {
        store->header->incomplete = 1;
        return 0;
    }
    uint32_t offset = store_append(store, CELL_PAIR, 2, key);
    if (offset) {
        publisher->pair_count++;
        tsearch(store_cell(store, offset) + 1, &publisher->pairs, pair_order);
    }
    return offset;
}

static uint64_t growth(uint64_t before, uint64_t now)
{
    return now > before ? now - before : 0;
}

/* A pair's totals are updated together with its links, and readers add up only the pairs. So no
 * figure has to move when a link is removed, and a reader can never count one twice or miss it. */
static void add_to_pair(struct publisher *publisher, uint32_t *pair,
                        const struct urds_link_info *before, const struct urds_link_info *now)
{
    struct urds_pair_view more = {
        .local = now->local.ip,
        .peer = now->peer.ip,
        .scope_id = now->peer.scope_id,
        .tos = now->path.tos,
        .transport = (uint8_t)now->path.transport,
    };

    if (!*pair || pair_order(&more, cell_current(store_cell(&publisher->store, *pair))) != 0)
        *pair = find_pair(publisher, &more);
    if (!*pair)
        return;
    /* The redials that fail after a reset are not its cause. */
    if (now->reason != URDS_REASON_CLOSED && (now->resets == 0 || now->resets > before->resets))
        more.reason = now->reason;
    more.sent = growth(before->sent, now->sent);
    more.sent_bytes = growth(before->sent_bytes, now->sent_bytes);
    more.received = growth(before->received, now->received);
    more.received_bytes = growth(before->received_bytes, now->received_bytes);
    more.attempts = growth(before->attempts, now->attempts);
    more.resets = growth(before->resets, now->resets);
    more.attempt_ns = now->attempt_ns;
    more.connected_ns = now->connected_ns;
    more.reset_ns = now->reset_ns;

    struct cell *cell = store_cell(&publisher->store, *pair);
    struct urds_pair_view sum = *(const struct urds_pair_view *)cell_current(cell);
    pair_add(&sum, &more);
    cell_write(cell, &sum);
}

static uint32_t claim_link(struct publisher *publisher)
{
    uint32_t offset = publisher->free_link;

    if (!offset)
        return store_append(&publisher->store, CELL_LINK, 2, NULL);
    publisher->free_link = store_cell(&publisher->store, offset)->note;
    store_cell(&publisher->store, offset)->note = 0;
    return offset;
}

void publisher_link(struct publisher *publisher, uint32_t *slot, const struct urds_link_info *info)
{
    if (!is_publishing(publisher))
        return;
    if (!*slot)
        *slot = claim_link(publisher);
    if (!*slot)
        return;
    struct cell *cell = store_cell(&publisher->store, *slot);

    add_to_pair(publisher, &cell->note, cell_current(cell), info);
    struct urds_link_info *copy = cell_begin(cell);
    memcpy(copy, info, LINK_INFO_BASE_SIZE);
    copy->size = LINK_INFO_BASE_SIZE;
    cell_commit(cell);
}

void publisher_link_remove(struct publisher *publisher, uint32_t *slot,
                           const struct urds_link_info *info)
{
    static const struct urds_link_info nothing;

    if (!is_publishing(publisher))
        return;
    if (!*slot) {
        uint32_t pair = 0;

        add_to_pair(publisher, &pair, &nothing, info);
        return;
    }
    struct cell *cell = store_cell(&publisher->store, *slot);

    add_to_pair(publisher, &cell->note, cell_current(cell), info);
    cell_write(cell, &nothing);
    cell->note = publisher->free_link;
    publisher->free_link = *slot;
    *slot = 0;
}
