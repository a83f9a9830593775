/* The fast path never reads the clock. Instead, a periodic sweep compares each peer's counters with
 * those of the last sweep to learn what has happened since. */
#include "rds/engine/timers.h"

#include "rds/engine/announce.h"
#include "rds/engine/credits.h"
#include "rds/engine/dial_timeout.h"
#include "rds/engine/fetch.h"
#include "rds/engine/fetch_buffers.h"
#include "rds/engine/peers.h"
#include "rds/engine/report.h"
#include "rds/engine/send_queue.h"
#include "rds/engine/session.h"
#include "rds/engine/transmit.h"

/* This is long enough for a reply to carry the acknowledgement. A sender that cannot wait asks for
 * one with WIRE_ACK_REQUIRED. */
#define ACK_DELAY (200 * MILLISECOND)
#define CREDIT_IDLE (1500 * MILLISECOND)
#define PROBES_ALLOWED 5
#define STABLE_AFTER (10 * SECOND)
#define TRIM_INTERVAL (5 * SECOND)
/* Often enough that a 32-bit counter of packets cannot wrap around unnoticed. */
#define PACKET_COUNT_INTERVAL (5 * SECOND)
#define SWEEP_GAP_PER_PEER (20 * MICROSECOND)

/* Returns true if the peer's published figures may have changed. */
static bool note_activity(struct peer *peer)
{
    uint64_t now = peer->engine->now, frames = peer->received + peer->other_frames;
    bool heard = frames != peer->swept_frames, sent = peer->sent != peer->swept_sent;

    if (heard) {
        peer->heard_at = now;
        peer->probes_unanswered = 0;
    }
    if (sent || peer->unsent.at)
        peer->sent_at = now;
    if (peer->received != peer->swept_received || peer->assembly.sequence ||
        peer->fetching.deferred)
        peer->received_at = now;
    peer->swept_frames = frames;
    peer->swept_sent = peer->sent;
    peer->swept_received = peer->received;
    return heard || sent;
}

static void acknowledge_in_time(struct peer *peer)
{
    struct engine *engine = peer->engine;

    if (peer->ack_sent == peer->last_received) {
        peer->ack_owed_since = 0;
        return;
    }
    if (!peer->ack_owed_since || peer->ack_sent != peer->swept_ack_sent)
        peer->ack_owed_since = engine->now;
    peer->swept_ack_sent = peer->ack_sent;
    if (engine_is_due(engine, peer->ack_owed_since + ACK_DELAY))
        transmit_control_soon(peer);
}

/* We count unanswered probes and not elapsed time, so a stall of this process is never blamed on
 * the peer. Probes do not count while the program has borrowed a frame of this link, since that may
 * be what holds up the answers. */
static void keep_alive(struct peer *peer)
{
    struct engine *engine = peer->engine;
    uint64_t last = peer->probed_at > peer->heard_at ? peer->probed_at : peer->heard_at;

    if (!engine_is_due(engine, last + engine->config.keepalive))
        return;
    if (peer->probes_unanswered == PROBES_ALLOWED) {
        link_failed(peer->link, URDS_REASON_SILENT, "%d probes went unanswered in %.1f s",
                    PROBES_ALLOWED, (double)(engine->now - peer->heard_at) / SECOND);
        return;
    }
    peer->probes_unanswered += engine->pinned_link != peer->link;
    peer->probed_at = engine->now;
    peer->probe_owed = true;
    transmit_soon(peer);
    engine_wake_at(engine, engine->now + engine->config.keepalive);
}

static void close_if_idle(struct peer *peer)
{
    struct engine *engine = peer->engine;
    uint64_t used_at = peer->sent_at > peer->received_at ? peer->sent_at : peer->received_at;

    if (engine->config.idle_close && !peer_has_unacked(peer) && cds_list_empty(&peer->held_back) &&
        engine_is_due(engine, used_at + engine->config.idle_close))
        session_close_link(peer, WIRE_IDLE);
}

static void note_slow_assembly(struct peer *peer)
{
    struct engine *engine = peer->engine;
    struct assembly *assembly = &peer->assembly;

    if (!assembly->admitted || assembly->slow)
        return;
    if (!assembly->slow_at)
        assembly->slow_at = engine->now + SLOW_SENDER_TIME;
    if (!engine_is_due(engine, assembly->slow_at))
        return;
    assembly->slow = true;
    if (!engine->slow_assemblies++)
        credits_resume_assemblies(engine);
}

/* A large message is acknowledged only at its end, and on a slow path the sender's probes wait
 * behind the rest of it. The sender would take us for dead unless we sent something meanwhile. */
static void answer_slow_sender(struct peer *peer)
{
    struct engine *engine = peer->engine;
    struct assembly *assembly = &peer->assembly;

    if (assembly->received == assembly->answered)
        return;
    if (!assembly->answer_at)
        assembly->answer_at = engine->now + ACK_DELAY;
    if (!engine_is_due(engine, assembly->answer_at))
        return;
    assembly->answered = assembly->received;
    assembly->answer_at = 0;
    transmit_control_soon(peer);
}

static void sweep_working_link(struct peer *peer)
{
    struct engine *engine = peer->engine;

    if (!peer_has_unacked(peer) || engine->now >= peer->connected_at + STABLE_AFTER)
        peer->failing_since = 0;
    if (peer->send_credits > BASE_CREDITS && engine_is_due(engine, peer->sent_at + CREDIT_IDLE))
        credits_give_back(peer);
    if (peer->has_share && engine_is_due(engine, peer->received_at + CREDIT_IDLE))
        credits_end_share(peer);
    note_slow_assembly(peer);
    answer_slow_sender(peer);
    announce_sweep(peer);
    fetch_sweep(peer);
    acknowledge_in_time(peer);
    keep_alive(peer);
    close_if_idle(peer);
}

static void sweep_missing_link(struct peer *peer)
{
    struct engine *engine = peer->engine;

    if (peer->state != PEER_CLOSING &&
        engine_is_due(engine, peer->failing_since + engine->config.give_up))
        session_give_up(peer);
    else if (!engine_is_due(engine, peer->deadline))
        return;
    else if (peer->state != PEER_DOWN)
        dial_time_out(peer);
    else if (session_wants_link(peer))
        session_dial(peer);
    else if (!peer->remote_hello.incarnation)
        /* Everything was cancelled. Forget the peer, so that a later message gets the full give-up
         * time. */
        peer_forget(peer);
}

static void sweep_peer(struct peer *peer)
{
    bool active = note_activity(peer);

    send_queue_reclaim(peer);
    if (active && peer->engine->now >= peer->packets_counted_at + PACKET_COUNT_INTERVAL)
        report_count_packets(peer);
    if (active || peer->state != PEER_UP)
        publish_peer(peer);
    if (peer->is_self || peer->failed)
        return;
    if (peer->state == PEER_UP)
        sweep_working_link(peer);
    else
        sweep_missing_link(peer);
}

void timers_sweep(struct engine *engine)
{
    struct peer *peer, *next;
    bool busy = engine->saw_frames || engine->last_id != engine->swept_id;

    engine->next_timer = NEVER;
    engine->swept_at = engine->now;
    engine->swept_id = engine->last_id;
    engine->saw_frames = false;
    for (unsigned i = 0; i < engine->transport_count; i++)
        engine_wake_at(engine,
                       engine->transports[i]->ops->tick(engine->transports[i], engine->now));
    cds_list_for_each_entry_safe(peer, next, &engine->peers, all)
        sweep_peer(peer);
    dials_end_early(engine);
    if (busy && engine->trim_at == NEVER)
        engine->trim_at = engine->now + TRIM_INTERVAL;
    if (engine_is_due(engine, engine->trim_at)) {
        bool kept = pool_trim(&engine->pool);

        kept |= fetch_buffers_trim(engine);
        engine->trim_at = kept ? engine->now + TRIM_INTERVAL : NEVER;
        engine_wake_at(engine, engine->trim_at);
    }
    publish_endpoint(engine);
    /* If the process is killed, the time of its last publication shows when that happened. */
    if (engine->publisher)
        engine_wake_at(engine, engine->now + SECOND);

    /* However the peers' timers are staggered, sweeping takes a bounded share of the CPU. */
    uint64_t earliest = engine->now + SWEEP_GAP_PER_PEER * (engine->peer_count + 1);

    if (engine->next_timer < earliest)
        engine->next_timer = earliest;
}
