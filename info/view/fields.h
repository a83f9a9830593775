/* Members and text that the rows of several views share. */
#pragma once

#include <urds_inspect.h>

#include "common/output/jsonl.h"

#define TIME_TEXT 40

/* An address as people write it: a dotted quad for IPv4. */
void field_address(struct json_object *row, const char *key, const struct in6_addr *ip);
/* In IPv6 notation whatever it holds, and null if it is all zeros. */
void field_gid(struct json_object *row, const char *key, const struct in6_addr *gid);
/* local_addr, local_port, remote_addr and remote_port. */
void field_ends(struct json_object *row, const struct urds_addr *local,
                const struct urds_addr *peer);
void field_owner(struct json_object *row, const struct urds_owner *owner);
/* The transport, the device and what identifies the link on it. */
void field_path(struct json_object *row, const struct urds_path *path);
void field_message(struct json_object *row, const struct urds_queued_message *message);
/* Adds "reason", which is null for URDS_REASON_NONE. */
void field_reason(struct json_object *row, unsigned reason);
/* Adds the time in seconds since 1970, or null if it is 0. */
void field_time(struct json_object *row, const char *key, uint64_t ns);

/* Local time to the millisecond. Returns text. */
const char *time_text(uint64_t ns, char text[TIME_TEXT]);
/* The same for seconds since 1970, as JSON has them. NAN counts as 0. */
const char *time_text_of_seconds(double seconds, char text[TIME_TEXT]);
int address_order(const struct urds_addr *a, const struct urds_addr *b);

static inline bool link_is_up(const struct urds_link_info *link)
{
    return link->state == URDS_LINK_UP || link->state == URDS_LINK_CONGESTED;
}

static inline int number_order(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}
