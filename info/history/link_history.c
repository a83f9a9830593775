#include "info/history/link_history.h"

#include <errno.h>
#include <stdlib.h>

#include "info/view/fields.h"

/* What is known of an endpoint now, or of one of its open links. */
struct present_state {
    uint64_t endpoint_id;
    struct urds_addr peer; /* zeros for the endpoint itself */
    enum owner_state owner;
    const struct urds_link_info *link;
};

struct present_states {
    struct present_state *list;
    size_t count;
};

static int state_order(const void *a, const void *b)
{
    const struct present_state *x = a, *y = b;

    return number_order(x->endpoint_id, y->endpoint_id) ?: address_order(&x->peer, &y->peer);
}

static int link_order(const struct urds_history_view *x, const struct urds_history_view *y)
{
    return number_order(x->owner.endpoint_id, y->owner.endpoint_id)
               ?: address_order(&x->event.peer, &y->event.peer)
               ?: address_order(&x->event.local, &y->event.local);
}

/* The snapshot has its entries in one array, in order of time. */
static int entry_order(const void *a, const void *b)
{
    const struct urds_history_view *const *x = a, *const *y = b;

    return link_order(*x, *y) ?: number_order((uintptr_t)*x, (uintptr_t)*y);
}

static int latest_event_order(const void *a, const void *b)
{
    return number_order((uintptr_t)link_history_last(a), (uintptr_t)link_history_last(b));
}

/* Until the list has been allocated, this only counts. */
static void add_state(struct present_states *states, struct present_state state)
{
    if (states->list)
        states->list[states->count] = state;
    states->count++;
}

static void list_states(struct present_states *states, const struct urds_snapshot *snapshot)
{
    const struct urds_endpoint_view *endpoint;
    const struct urds_link_view *link;
    const struct urds_history_view *entry;

    states->count = 0;
    for (size_t i = 0; (endpoint = urds_snapshot_endpoint(snapshot, i)); i++)
        add_state(states, (struct present_state){.endpoint_id = endpoint->owner.endpoint_id,
                                                 .owner = endpoint->stopped ? OWNER_STOPPED
                                                                            : OWNER_RUNNING});
    for (size_t i = 0; (link = urds_snapshot_link(snapshot, i)); i++)
        add_state(states, (struct present_state){.endpoint_id = link->endpoint->owner.endpoint_id,
                                                 .peer = link->info.peer,
                                                 .link = &link->info});
    for (size_t i = 0; (entry = urds_snapshot_history(snapshot, i)); i++)
        if (entry->kind == URDS_HISTORY_KILLED)
            add_state(states, (struct present_state){.endpoint_id = entry->owner.endpoint_id,
                                                     .owner = OWNER_KILLED});
}

static const struct present_state *find_state(const struct present_states *states,
                                              uint64_t endpoint_id, struct urds_addr peer)
{
    struct present_state key = {.endpoint_id = endpoint_id, .peer = peer};

    return bsearch(&key, states->list, states->count, sizeof(key), state_order);
}

static void add_outage(struct link_history *history, uint64_t ns)
{
    history->down_ns += ns;
    if (ns > history->longest_down_ns)
        history->longest_down_ns = ns;
}

/* Returns the time at which the present outage began, or 0 if there is none. */
static uint64_t count_outages(struct link_history *history)
{
    uint64_t since = 0;

    for (size_t i = 0; i < history->count; i++) {
        const struct urds_event *event = &history->entries[i]->event;

        if (event->type == URDS_EVENT_LINK_UP) {
            add_outage(history, event->outage_ns);
            since = 0;
        } else if (event->type == URDS_EVENT_LINK_DOWN) {
            history->downs += event->was_up != 0;
            history->reason = event->reason;
            since = since ?: event->time_ns;
        }
    }
    history->recovered = link_history_last(history)->event.type == URDS_EVENT_LINK_UP;
    return since;
}

static void conclude(struct link_history *history, const struct present_states *states,
                     uint64_t now_ns)
{
    const struct urds_history_view *last = link_history_last(history);
    const struct present_state *owner =
        find_state(states, last->owner.endpoint_id, (struct urds_addr){0});
    const struct present_state *open =
        find_state(states, last->owner.endpoint_id, last->event.peer);
    uint64_t since = count_outages(history);

    history->owner = owner ? owner->owner : OWNER_ENDED;
    if (!open || !open->link)
        return;
    /* The link's own count also covers events that have been dropped from the history. */
    if (open->link->resets > history->downs)
        history->downs = open->link->resets;
    if (link_is_up(open->link)) {
        history->recovered = true;
    } else if (since && now_ns > since && open->link->state != URDS_LINK_CLOSED) {
        history->down_for_ns = now_ns - since;
        add_outage(history, history->down_for_ns);
    }
}

static int group_by_link(struct link_histories *histories, const struct urds_snapshot *snapshot)
{
    size_t room = 1, count = 0;
    const struct urds_history_view *entry;

    while (urds_snapshot_history(snapshot, room - 1))
        room++;
    histories->entries = calloc(room, sizeof(const struct urds_history_view *));
    histories->list = calloc(room, sizeof(*histories->list));
    if (!histories->entries || !histories->list)
        return -ENOMEM;
    for (size_t i = 0; (entry = urds_snapshot_history(snapshot, i)); i++)
        if (entry->kind != URDS_HISTORY_ROUTINE)
            histories->entries[count++] = entry;
    qsort(histories->entries, count, sizeof(const struct urds_history_view *), entry_order);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || link_order(histories->entries[i - 1], histories->entries[i]) != 0)
            histories->list[histories->count++].entries = &histories->entries[i];
        histories->list[histories->count - 1].count++;
    }
    qsort(histories->list, histories->count, sizeof(*histories->list), latest_event_order);
    return 0;
}

int link_histories_gather(struct link_histories *histories, const struct urds_snapshot *snapshot,
                          uint64_t now_ns)
{
    struct present_states states = {0};

    *histories = (struct link_histories){0};
    if (group_by_link(histories, snapshot) != 0)
        return -ENOMEM;
    list_states(&states, snapshot);
    states.list = calloc(states.count + 1, sizeof(*states.list));
    if (!states.list)
        return -ENOMEM;
    list_states(&states, snapshot);
    qsort(states.list, states.count, sizeof(*states.list), state_order);
    for (size_t i = 0; i < histories->count; i++)
        conclude(&histories->list[i], &states, now_ns);
    free(states.list);
    return 0;
}

void link_histories_free(struct link_histories *histories)
{
    free(histories->list);
    free(histories->entries);
}
