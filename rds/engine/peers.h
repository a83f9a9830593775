/* The table of peers. Only the endpoint's owner touches it, so it needs neither lock nor RCU. */
#pragma once

#include <string.h>

#include "rds/engine/engine.h"

/* What recent_peer points at when there is none. It has no credits, so the fast path of a send
 * turns it down without a test for NULL. Nothing writes to it. */
extern __attribute__((visibility("hidden"))) struct peer no_recent_peer;

struct addr_words {
    uint64_t high, low, rest;
};

_Static_assert(sizeof(struct addr_words) == sizeof(struct urds_addr), "an address has no padding");

ALWAYS_INLINE struct addr_words addr_words(const struct urds_addr *addr)
{
    struct addr_words words;

    memcpy(&words.high, addr, 8);
    memcpy(&words.low, (const char *)addr + 8, 8);
    memcpy(&words.rest, (const char *)addr + 16, 8);
    return words;
}

ALWAYS_INLINE bool addr_equal(const struct urds_addr *first, const struct urds_addr *second)
{
    struct addr_words a = addr_words(first), b = addr_words(second);

    return likely(a.rest == b.rest) && likely(a.low == b.low) && likely(a.high == b.high);
}

/* The rotation moves the port away from the last bytes of the address, which is where hosts
 * differ. */
ALWAYS_INLINE struct peer **peer_bucket(const struct engine *engine, const struct urds_addr *addr)
{
    struct addr_words words = addr_words(addr);
    uint64_t key = words.high + words.low + (words.rest >> 32 | words.rest << 32);

    return &engine->buckets[key * engine->hash_factor >> engine->hash_shift];
}

ALWAYS_INLINE struct peer *peer_find(const struct engine *engine, const struct urds_addr *addr)
{
    struct peer *peer = *peer_bucket(engine, addr);

    while (likely(peer) && unlikely(!addr_equal(&peer->addr, addr)))
        peer = peer->same_bucket;
    return peer;
}

/* Most programs send several messages in a row to one peer. */
ALWAYS_INLINE struct peer *peer_find_again(struct engine *engine, const struct urds_addr *addr)
{
    struct peer *peer = engine->recent_peer;

    if (likely(peer != &no_recent_peer) && likely(!memcmp(&peer->addr, addr, sizeof(*addr))))
        return peer;
    peer = peer_find(engine, addr);
    if (likely(peer))
        engine->recent_peer = peer;
    return peer;
}

/* Whether there is a session to resume or a message to deliver. */
static inline bool session_wants_link(const struct peer *peer)
{
    return peer->remote_incarnation || peer_has_unacked(peer) ||
           peer->engine->reserved_peer == peer;
}

int peers_init(struct engine *engine);
/* Converts an address from the program to the canonical form that the table uses. */
struct urds_addr peer_key(const struct engine *engine, const struct urds_addr *addr);
struct peer *peer_lookup(const struct engine *engine, const struct urds_addr *addr);
/* Returns NULL if max_peers has been reached, or if out of memory. */
struct peer *peer_create(struct engine *engine, const struct urds_addr *addr,
                         const struct urds_addr *local, struct transport *transport);
/* Removes and frees a peer that has no link. */
void peer_forget(struct peer *peer);
