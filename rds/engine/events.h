/* The queue of events for the program. Each event is also published for rds-info. */
#pragma once

#include "rds/engine/send_queue.h"

void events_link_up(struct peer *peer);
void events_link_down(struct peer *peer, bool was_up);
/* Does nothing if the summary counts no message. */
void events_undeliverable(struct peer *peer, struct send_queue_summary summary,
                          const struct cause *cause);

static inline bool events_waiting(const struct engine *engine)
{
    return event_queue_is_readable(&engine->events);
}

bool events_next(struct engine *engine, struct urds_event *event);
void events_clear(struct engine *engine);
/* Returns whether messages to this peer, or to any peer if it is NULL, were given up on since the
 * last call that returned true. */
bool events_take_undelivered(struct engine *engine, const struct urds_addr *peer);
