/* The peers that have lost messages which urds_flush has not reported yet.
 *
 * The set is separate from any table of peers, because a loss must still be reported, and for the
 * right peer, after the endpoint has forgotten that peer. */
#pragma once

#include <stdbool.h>
#include <urds.h>

/* A zeroed struct is an empty set. */
struct undelivered {
    void *peers; /* a tsearch tree of addresses */
    uint32_t count;
    bool overflowed; /* a peer could not be added, so any peer may have lost messages */
};

/* The set holds up to max_peers addresses, or 4096 if that is more. */
void undelivered_add(struct undelivered *set, const struct urds_addr *peer, uint32_t max_peers);
/* Returns whether this peer may have lost messages, and removes it. With NULL, returns whether any
 * peer may have, and empties the set, which also frees its memory. */
bool undelivered_take(struct undelivered *set, const struct urds_addr *peer);
