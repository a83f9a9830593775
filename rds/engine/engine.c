#include "rds/engine/engine.h"

#include <errno.h>
#include <stdlib.h>

#include "rds/base/error.h"
#include "rds/engine/events.h"
#include "rds/engine/failed_links.h"
#include "rds/engine/fetch_buffers.h"
#include "rds/engine/peers.h"
#include "rds/engine/receive.h"
#include "rds/engine/receive_queue.h"
#include "rds/engine/report.h"
#include "rds/engine/request.h"
#include "rds/engine/session.h"
#include "rds/engine/timers.h"
#include "rds/engine/transmit.h"

/* Enough polls to empty the default receive buffers of a port of up to 100 Gb/s. A faster port has
 * four times as many at most, which still takes fewer sweeps than a link has probes. So a live peer
 * is not mistaken for a silent one. */
#define SETTLE_POLLS 16

int engine_init(struct engine *engine, const struct engine_config *config, uint64_t now)
{
    *engine = (struct engine){
        .config = *config,
        .last_id = config->first_id - 1,
        .now = now,
        .next_timer = now,
        .random = config->seed,
    };
    CDS_INIT_LIST_HEAD(&engine->due);
    CDS_INIT_LIST_HEAD(&engine->peers);
    CDS_INIT_LIST_HEAD(&engine->failing);
    CDS_INIT_LIST_HEAD(&engine->awaiting_reader);
    CDS_INIT_LIST_HEAD(&engine->awaiting_room);
    CDS_INIT_LIST_HEAD(&engine->fetches_ready);
    CDS_INIT_LIST_HEAD(&engine->fetches_waiting);
    event_queue_init(&engine->events);
    CDS_INIT_LIST_HEAD(&engine->regions);
    CDS_INIT_LIST_HEAD(&engine->notices);
    CDS_INIT_LIST_HEAD(&engine->spare_requests);
    pool_init(&engine->pool, config->arena, config->arena_size);
    return peers_init(engine);
}

void engine_add_transport(struct engine *engine, struct transport *transport)
{
    transport->engine = engine;
    if (transport->own_arena)
        pool_use_arena(&engine->pool, transport->own_arena, transport->own_arena_size);
    pool_fit_frame(&engine->pool, transport->large_frame);
    engine->transports[engine->transport_count++] = transport;
}

void engine_destroy(struct engine *engine)
{
    receive_release_borrowed(engine);
    receive_drain(engine, 0);
    engine->reserved_peer = NULL;
    while (!cds_list_empty(&engine->peers))
        session_abandon(cds_list_first_entry(&engine->peers, struct peer, all));
    receive_queue_clear(engine);
    fetch_buffers_destroy(engine);
    publish_endpoint(engine);
    events_clear(engine);
    requests_destroy(engine);
    regions_destroy(engine);
    pool_destroy(&engine->pool);
    free(engine->buckets);
}

void engine_settle(struct engine *engine, uint64_t now)
{
    engine->now = now;
    receive_drain(engine, SETTLE_POLLS);
}

uint64_t engine_deadline(struct engine *engine)
{
    if (!cds_list_empty(&engine->failing))
        return engine->now;
    /* The fast path sets no timer, so any traffic makes a sweep due. */
    if (engine->saw_frames || engine->last_id != engine->swept_id)
        return min_u64(engine->next_timer, engine->swept_at + SWEEP_INTERVAL);
    return engine->next_timer;
}

void engine_run(struct engine *engine)
{
    failed_links_close(engine);
    if (engine->now >= engine_deadline(engine)) {
        timers_sweep(engine);
        failed_links_close(engine);
    }
    if (engine->fetches_due)
        receive_deferred(engine);
    transmit_due(engine);
}

void engine_arm(struct engine *engine)
{
    for (unsigned i = 0; i < engine->polled_count; i++)
        engine->polled[i]->ops->arm(engine->polled[i]);
}
