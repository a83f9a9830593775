#include "rds/base/event_queue.h"

#include <stdlib.h>

#define MIN_EVENT_LIMIT 1024U
#define EVENTS_PER_PEER 4U

struct event_node {
    struct cds_list_head node;
    struct urds_event event;
};

void event_queue_init(struct event_queue *queue)
{
    *queue = (struct event_queue){0};
    CDS_INIT_LIST_HEAD(&queue->events);
}

void event_queue_destroy(struct event_queue *queue)
{
    struct event_node *queued, *next;

    cds_list_for_each_entry_safe(queued, next, &queue->events, node)
        free(queued);
    event_queue_init(queue);
}

static struct event_node *oldest(const struct event_queue *queue)
{
    return cds_list_first_entry(&queue->events, struct event_node, node);
}

static struct event_node *remove_oldest(struct event_queue *queue)
{
    struct event_node *queued = oldest(queue);

    cds_list_del(&queued->node);
    queue->count--;
    return queued;
}

void event_queue_push(struct event_queue *queue, const struct urds_event *event,
                      uint32_t peer_count)
{
    bool full = queue->count >= MIN_EVENT_LIMIT + EVENTS_PER_PEER * peer_count;
    struct event_node *queued = full ? remove_oldest(queue) : malloc(sizeof(*queued));

    queue->dropped += full || !queued;
    if (!queued)
        return;
    queued->event = *event;
    cds_list_add_tail(&queued->node, &queue->events);
    queue->count++;
}

const struct urds_event *event_queue_oldest(const struct event_queue *queue)
{
    return queue->count ? &oldest(queue)->event : NULL;
}

bool event_queue_pop(struct event_queue *queue, const struct urds_addr *local, uint64_t time_ns,
                     struct urds_event *event)
{
    if (queue->dropped) {
        *event = (struct urds_event){.size = sizeof(*event),
                                     .type = URDS_EVENT_OVERFLOW,
                                     .time_ns = time_ns,
                                     .local = *local,
                                     .unsent = queue->dropped};
        queue->dropped = 0;
        return true;
    }
    if (!queue->count)
        return false;

    struct event_node *queued = remove_oldest(queue);

    *event = queued->event;
    free(queued);
    return true;
}
