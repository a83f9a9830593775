#include "info/history/link_history.h"

#include <errno.h>
#include <stdlib.h>

#include "info/view/fields.h"

/* What is known of an endpoint now, or of one of its open links. */
struct fact {
    uint64_t endpoint_id;
    struct urds_addr peer; /* zeros for the endpoint itself */
    enum owner_fate fate;
    const struct urds_link_info *link;
};

struct facts {
    struct fact *list;
    size_t count;
};

static int fact_order(const void *a, const void *b)
{
    const struct fact *x = a, *y = b;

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

static int news_order(const void *a, const void *b)
{
    return number_order((uintptr_t)story_last(a), (uintptr_t)story_last(b));
}

/* With no list yet, it only counts. */
static void add_fact(struct facts *facts, struct fact fact)
{
    if (facts->list)
        facts->list[facts->count] = fact;
    facts->count++;
}

static void list_facts(struct facts *facts, const struct urds_snapshot *snapshot)
{
    const struct urds_endpoint_view *endpoint;
    const struct urds_link_view *link;
    const struct urds_history_view *entry;

    facts->count = 0;
    for (size_t i = 0; (endpoint = urds_snapshot_endpoint(snapshot, i)); i++)
        add_fact(facts, (struct fact){.endpoint_id = endpoint->owner.endpoint_id,
                                      .fate = endpoint->stopped ? OWNER_STOPPED : OWNER_RUNNING});
    for (size_t i = 0; (link = urds_snapshot_link(snapshot, i)); i++)
        add_fact(facts, (struct fact){.endpoint_id = link->endpoint->owner.endpoint_id,
                                      .peer = link->info.peer,
                                      .link = &link->info});
    for (size_t i = 0; (entry = urds_snapshot_history(snapshot, i)); i++)
        if (entry->kind == URDS_HISTORY_KILLED)
            add_fact(facts,
                     (struct fact){.endpoint_id = entry->owner.endpoint_id, .fate = OWNER_KILLED});
}

static const struct fact *find_fact(const struct facts *facts, uint64_t endpoint_id,
                                    struct urds_addr peer)
{
    struct fact key = {.endpoint_id = endpoint_id, .peer = peer};

    return bsearch(&key, facts->list, facts->count, sizeof(key), fact_order);
}

static void add_outage(struct story *story, uint64_t ns)
{
    story->down_ns += ns;
    if (ns > story->longest_down_ns)
        story->longest_down_ns = ns;
}

/* Returns when the failure that has not ended began, or 0. */
static uint64_t tally(struct story *story)
{
    uint64_t since = 0;

    for (size_t i = 0; i < story->count; i++) {
        const struct urds_event *event = &story->entries[i]->event;

        if (event->type == URDS_EVENT_LINK_UP) {
            add_outage(story, event->outage_ns);
            since = 0;
        } else if (event->type == URDS_EVENT_LINK_DOWN) {
            story->downs += event->was_up != 0;
            story->reason = event->reason;
            since = since ?: event->time_ns;
        }
    }
    story->recovered = story_last(story)->event.type == URDS_EVENT_LINK_UP;
    return since;
}

static void conclude(struct story *story, const struct facts *facts, uint64_t now_ns)
{
    const struct urds_history_view *last = story_last(story);
    const struct fact *owner = find_fact(facts, last->owner.endpoint_id, (struct urds_addr){0});
    const struct fact *open = find_fact(facts, last->owner.endpoint_id, last->event.peer);
    uint64_t since = tally(story);

    story->fate = owner ? owner->fate : OWNER_ENDED;
    if (!open || !open->link)
        return;
    /* The link's own count also covers events that have been pushed out. */
    if (open->link->resets > story->downs)
        story->downs = open->link->resets;
    if (link_is_up(open->link)) {
        story->recovered = true;
    } else if (since && now_ns > since && open->link->state != URDS_LINK_CLOSED) {
        story->down_for_ns = now_ns - since;
        add_outage(story, story->down_for_ns);
    }
}

static int group_by_link(struct stories *stories, const struct urds_snapshot *snapshot)
{
    size_t room = 1, count = 0;
    const struct urds_history_view *entry;

    while (urds_snapshot_history(snapshot, room - 1))
        room++;
    stories->entries = calloc(room, sizeof(const struct urds_history_view *));
    stories->list = calloc(room, sizeof(*stories->list));
    if (!stories->entries || !stories->list)
        return -ENOMEM;
    for (size_t i = 0; (entry = urds_snapshot_history(snapshot, i)); i++)
        if (entry->kind != URDS_HISTORY_ROUTINE)
            stories->entries[count++] = entry;
    qsort(stories->entries, count, sizeof(const struct urds_history_view *), entry_order);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || link_order(stories->entries[i - 1], stories->entries[i]) != 0)
            stories->list[stories->count++].entries = &stories->entries[i];
        stories->list[stories->count - 1].count++;
    }
    qsort(stories->list, stories->count, sizeof(*stories->list), news_order);
    return 0;
}

int stories_gather(struct stories *stories, const struct urds_snapshot *snapshot, uint64_t now_ns)
{
    struct facts facts = {0};

    *stories = (struct stories){0};
    if (group_by_link(stories, snapshot) != 0)
        return -ENOMEM;
    list_facts(&facts, snapshot);
    facts.list = calloc(facts.count + 1, sizeof(*facts.list));
    if (!facts.list)
        return -ENOMEM;
    list_facts(&facts, snapshot);
    qsort(facts.list, facts.count, sizeof(*facts.list), fact_order);
    for (size_t i = 0; i < stories->count; i++)
        conclude(&stories->list[i], &facts, now_ns);
    free(facts.list);
    return 0;
}

void stories_free(struct stories *stories)
{
    free(stories->list);
    free(stories->entries);
}
