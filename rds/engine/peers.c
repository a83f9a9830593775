#include "rds/engine/peers.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>

#include "rds/base/error.h"
#include "rds/engine/report.h"

struct peer no_recent_peer;

int peers_init(struct engine *engine)
{
    uint8_t bits = 1;

    engine->recent_peer = &no_recent_peer;
    while ((1ULL << bits) < 2ULL * engine->config.max_peers)
        bits++;
    engine->hash_shift = (uint8_t)(64 - bits);
    /* Clusters have runs of consecutive ports and hosts, and the golden ratio spreads those
     * evenly. */
    engine->hash_factor = 0x9e3779b97f4a7c15ULL;
    engine->buckets = calloc((size_t)1 << bits, sizeof(struct peer *));
    if (!engine->buckets)
        return explain(-ENOMEM, "no memory for a table of %u peers; lower max_peers",
                       engine->config.max_peers);
    return 0;
}

struct urds_addr peer_key(const struct engine *engine, const struct urds_addr *addr)
{
    struct urds_addr key = *addr;

    if (!key.port)
        key.port = URDS_PING_PORT;
    if (!engine->config.answer_only)
        key.via = 0;
    if (!IN6_IS_ADDR_LINKLOCAL(&key.ip))
        key.scope_id = 0;
    else if (!key.scope_id)
        key.scope_id = engine->config.local.scope_id;
    return key;
}

struct peer *peer_lookup(const struct engine *engine, const struct urds_addr *addr)
{
    struct urds_addr key = peer_key(engine, addr);

    return peer_find(engine, &key);
}

/* In a full table, a peer whose handshake never finished gives up its place. */
static bool make_room(struct engine *engine)
{
    struct peer *peer;

    if (engine->peer_count < engine->config.max_peers)
        return true;
    cds_list_for_each_entry(peer, &engine->peers, all) {
        if (!peer->link && !peer->is_self && !session_wants_link(peer)) {
            peer_forget(peer);
            return true;
        }
    }
    return false;
}

struct peer *peer_create(struct engine *engine, const struct urds_addr *addr,
                         const struct urds_addr *local, struct transport *transport)
{
    struct peer **bucket = peer_bucket(engine, addr);
    struct peer *peer = make_room(engine) ? malloc(sizeof(*peer)) : NULL;

    if (!peer)
        return NULL;
    *peer = (struct peer){
        .addr = *addr,
        .same_bucket = *bucket,
        .wire_ports = {htobe16(local->port), htobe16(addr->port)},
        .engine = engine,
        .transport = transport,
        .local = *local,
        .tos = engine->config.tos,
        .incarnation = engine_random(engine) | 1,
        .deadline = NEVER,
        .failing_since = engine->now,
        .path = {.transport = transport->ops->id, .tos = engine->config.tos},
    };
    *bucket = peer;
    CDS_INIT_LIST_HEAD(&peer->due);
    CDS_INIT_LIST_HEAD(&peer->held_back);
    CDS_INIT_LIST_HEAD(&peer->failing);
    fetching_init(&peer->fetching);
    cds_list_add_tail(&peer->all, &engine->peers);
    engine->peer_count++;
    return peer;
}

void peer_forget(struct peer *peer)
{
    struct engine *engine = peer->engine;
    struct peer **place = peer_bucket(engine, &peer->addr);

    assert(!peer->link && !peer->window);
    while (*place != peer)
        place = &(*place)->same_bucket;
    *place = peer->same_bucket;
    cds_list_del(&peer->all);
    cds_list_del(&peer->due);
    cds_list_del(&peer->held_back);
    engine->peer_count--;
    engine->recent_peer = &no_recent_peer;
    engine->writable |= peer->writer_blocked;
    chain_clear(&peer->send_queue, &engine->pool);
    report_peer_gone(peer);
    free(peer->requests);
    free(peer);
}
