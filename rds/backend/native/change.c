/* Changing the settings of an open native endpoint, and retiring it. */
#include "rds/backend/native/endpoint.h"
#include "rds/engine/credits.h"
#include "rds/engine/fetch.h"
#include "rds/engine/receive.h"
#include "rds/engine/send_queue.h"
#include "rds/engine/session.h"
#include "rds/state/publisher.h"

#define RETIRE_TIMEOUT (2 * SECOND)
#define RETIRE_SLICE MILLISECOND

void native_set(struct urds_endpoint *endpoint, enum urds_setting setting, uint32_t value)
{
    struct native_endpoint *native = native_enter(endpoint);
    struct engine *engine = &native->engine;
    struct peer *peer;

    if (setting == URDS_SET_TOS) {
        endpoint->attr.tos = value;
        engine->config.tos = (uint8_t)value;
    } else if (setting == URDS_SET_SEND_BUFFER) {
        engine->config.send_buffer = endpoint->attr.send_buffer = value;
        cds_list_for_each_entry(peer, &engine->peers, all)
            send_queue_reclaim(peer);
    } else {
        engine->config.receive_buffer = endpoint->attr.receive_buffer = value;
        credits_resume_after_read(engine);
        fetches_run_soon(engine);
    }
    publisher_settings(endpoint->publisher, &endpoint->attr);
    native_leave(native);
}

/* After the goodbye of an idle link, a peer keeps what was not acknowledged. A dialler that we have
 * accepted may have begun to send, so its link must come up before it can be ended that way.
 * Returns whether any peer is left. */
static bool end_links(struct urds_endpoint *endpoint)
{
    struct native_endpoint *native = native_enter(endpoint);
    struct engine *engine = &native->engine;
    struct peer *peer, *next;

    receive_release_borrowed(engine);
    engine_settle(engine, monotonic_now());
    engine->closing = true;
    engine->reserved_peer = NULL;
    cds_list_for_each_entry_safe(peer, next, &engine->peers, all) {
        if (peer->state == PEER_UP)
            session_close_link(peer, WIRE_IDLE);
        else if (peer->state == PEER_DOWN || peer->state == PEER_DIALING)
            session_abandon(peer);
    }

    bool has_peers = engine->peer_count;

    native_leave(native);
    return has_peers;
}

void native_retire(struct urds_endpoint *endpoint)
{
    uint64_t deadline = monotonic_now() + RETIRE_TIMEOUT;

    while (end_links(endpoint) && monotonic_now() < deadline)
        native_wait(endpoint, 0, RETIRE_SLICE);
}
