#include "rds/engine/schedule.h"

#include <stdarg.h>
#include <stdio.h>

void link_failed(struct link *link, enum urds_reason reason, const char *format, ...)
{
    struct peer *peer = link->peer;
    va_list arguments;

    if (!peer || peer->failed)
        return;
    peer->failed = true;
    peer->cause.reason = reason;
    va_start(arguments, format);
    vsnprintf(peer->cause.detail, sizeof(peer->cause.detail), format, arguments);
    va_end(arguments);
    cds_list_add_tail(&peer->failing, &peer->engine->failing);
    peer->engine->config.driver->attention(peer->engine);
}

void transmit_ask_for_ack(struct peer *peer)
{
    peer->ack_wanted = peer->last_queued;
    peer->ack_asked = false;
    transmit_soon(peer);
}

void receive_update_plain(struct peer *peer)
{
    bool in_good_order = peer->state == PEER_UP && !peer->assembly.sequence &&
                         !peer->ignores_frames && !peer->fetching.deferred &&
                         !peer->fetching.declined;

    peer->plain_limit =
        in_good_order ? HEADER_SIZE + min_u32(peer->engine->config.max_message, peer->frame_payload)
                      : 0;
}

void receive_stop(struct peer *peer)
{
    peer->ignores_frames = true;
    receive_update_plain(peer);
}

void receive_reject(struct peer *peer, const char *violation)
{
    peer->engine->counters[URDS_RECV_DROP_MALFORMED] += !peer->ignores_frames;
    link_failed(peer->link, URDS_REASON_PROTOCOL, "%s", violation);
    receive_stop(peer);
}
