/* The events that a program has not yet read with urds_next_event. */
#pragma once

#include <stdbool.h>
#include <urcu/list.h>
#include <urds.h>

struct event_queue {
    struct cds_list_head events; /* oldest first */
    uint32_t count;
    uint64_t dropped; /* since the program was last told */
};

void event_queue_init(struct event_queue *queue);
void event_queue_destroy(struct event_queue *queue);
/* Adds a copy of the event. The queue's limit grows with the number of peers that the endpoint
 * has. At the limit, the oldest event is dropped. */
void event_queue_push(struct event_queue *queue, const struct urds_event *event,
                      uint32_t peer_count);
/* Returns the oldest event without removing it, or NULL. */
const struct urds_event *event_queue_oldest(const struct event_queue *queue);
/* Takes the oldest event, and returns false if there is none. If events were dropped, it first
 * gives a URDS_EVENT_OVERFLOW event with this address and time. */
bool event_queue_pop(struct event_queue *queue, const struct urds_addr *local, uint64_t time_ns,
                     struct urds_event *event);

static inline bool event_queue_is_readable(const struct event_queue *queue)
{
    return queue->count || queue->dropped;
}
