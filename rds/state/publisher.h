/* What an endpoint publishes for rds-info. Only the endpoint's owner calls these, never on the
 * per-message path. Updates are plain stores; only adding and removing may enter the kernel. */
#pragma once

#include <urds.h>

#define PUBLISHED_MESSAGES_MAX 192 /* queued messages listed per endpoint */

struct publisher;

struct published_endpoint {
    struct urds_addr local;
    uint32_t transport, tos, send_buffer, receive_buffer, max_peers;
};

/* Gives NULL if there is nowhere to publish. That must not stop traffic, so every call below
 * accepts NULL and then does nothing. */
struct publisher *publisher_open(const struct published_endpoint *endpoint);
/* Merges the endpoint's totals and history into the totals file. Remove its links first. */
void publisher_close(struct publisher *publisher);
/* Closes the parent's file in the child of a fork, without changing it. It is async-signal-safe. */
void publisher_disown(struct publisher *publisher);

void publisher_settings(struct publisher *publisher, const struct urds_attr *attr);
/* congested: the endpoint's own program is not reading. */
void publisher_counters(struct publisher *publisher, const uint64_t values[URDS_COUNTERS],
                        int congested);
void publisher_messages(struct publisher *publisher, const struct urds_queued_message *messages,
                        unsigned count);
void publisher_event(struct publisher *publisher, const struct urds_event *event);

/* *slot starts as 0 and is the publisher's from then on. */
void publisher_link(struct publisher *publisher, uint32_t *slot, const struct urds_link_info *info);
/* Removes a link, and adds its final figures to the totals of its address pair. */
void publisher_link_remove(struct publisher *publisher, uint32_t *slot,
                           const struct urds_link_info *info);
