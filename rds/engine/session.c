#include "rds/engine/session.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "rds/engine/announce.h"
#include "rds/engine/credits.h"
#include "rds/engine/events.h"
#include "rds/engine/fetch.h"
#include "rds/engine/peers.h"
#include "rds/engine/receive_queue.h"
#include "rds/engine/report.h"
#include "rds/engine/request.h"
#include "rds/engine/schedule.h"
#include "rds/engine/send_queue.h"

#define CLOSE_TIMEOUT SECOND
#define BACKOFF_FLOOR (2 * MILLISECOND)
#define BACKOFF_DOUBLINGS 7U /* to 256 ms, so that traffic resumes soon after the path does */
#define COSTLY_DOUBLINGS 9U  /* to 1 s */

static void set_state(struct peer *peer, enum peer_state state, uint64_t deadline)
{
    struct engine *engine = peer->engine;

    engine->dials -= peer->state == PEER_DIALING || peer->state == PEER_ACCEPTED;
    engine->dials += state == PEER_DIALING || state == PEER_ACCEPTED;
    peer->state = state;
    peer->deadline = deadline;
    engine_wake_at(engine, min_u64(deadline, engine->now + SWEEP_INTERVAL));
    receive_update_plain(peer);
}

struct urds_path session_path(struct transport *transport, const struct link *link, uint8_t tos)
{
    struct urds_path path = {0};

    transport->ops->describe(transport, link, &path);
    path.transport = transport->ops->id;
    path.tos = tos;
    return path;
}

static void describe_link(struct peer *peer)
{
    peer->path = session_path(peer->transport, peer->link, peer->tos);
}

void session_attach(struct peer *peer, struct link *link, enum peer_state state, uint64_t timeout)
{
    struct engine *engine = peer->engine;

    assert(!peer->link);
    link->peer = peer;
    peer->link = link;
    peer->transport = link->transport;
    peer->send = link->transport->ops->send;
    if (!peer->transport->link_count++)
        engine->polled[engine->polled_count++] = peer->transport;
    set_state(peer, state, engine->now + timeout);
}

static void stop_polling(struct engine *engine, const struct transport *transport)
{
    unsigned i = 0;

    while (engine->polled[i] != transport)
        i++;
    engine->polled[i] = engine->polled[--engine->polled_count];
}

void session_detach(struct peer *peer)
{
    struct engine *engine = peer->engine;

    assert(peer->link && peer->transport->link_count);
    report_count_packets(peer);
    peer->transport->ops->close(peer->link);
    if (engine->pinned_link == peer->link)
        engine->pinned_link = NULL;
    if (!--peer->transport->link_count)
        stop_polling(engine, peer->transport);
    credits_close(peer);
    announce_revoke(peer);
    fetch_abort(peer);
    assembly_abort(peer);
    credits_resume_assemblies(engine);
    requests_rewind(peer);
    free(peer->answers);
    peer->answers = NULL;
    cds_list_del_init(&peer->failing);
    peer->link = NULL;
    peer->failed = peer->ignores_frames = peer->close_flag_sent = false;
    peer->close_flag = peer->peer_close_flag = 0;
    set_state(peer, PEER_DOWN, NEVER);
    send_queue_rewind(peer);
}

PRINTF_LIKE(3)
static void set_cause(struct cause *cause, enum urds_reason reason, const char *format, ...)
{
    va_list arguments;

    cause->reason = reason;
    va_start(arguments, format);
    vsnprintf(cause->detail, sizeof(cause->detail), format, arguments);
    va_end(arguments);
}

static void give_up_on_messages(struct peer *peer, uint64_t last, const struct cause *cause)
{
    events_undeliverable(peer, send_queue_summary(peer, last), cause);
    requests_discard(peer, peer->acked, last, URDS_STATUS_DROPPED);
    send_queue_discard(peer, last);
}

/* A peer with a new incarnation no longer knows what it received, so a replay could deliver a
 * message twice. Messages that never started are safe, and go to the new incarnation. */
static void adopt_incarnation(struct peer *peer)
{
    if (peer->remote_incarnation && peer->remote_incarnation != peer->remote_hello.incarnation) {
        struct cause cause;

        set_cause(&cause, URDS_REASON_RESTARTED,
                  "the peer no longer knows which messages it received");
        give_up_on_messages(peer, requests_last_tied_to_session(peer), &cause);
        peer->last_received = 0;
        peer->outage_reason = URDS_REASON_RESTARTED;
    }
    peer->remote_incarnation = peer->remote_hello.incarnation;
}

/* Both ends work this out from the same two hellos. */
static uint32_t agreed_frame_payload(const struct peer *peer)
{
    uint32_t frame = min_u32(peer->transport->large_frame, peer->remote_hello.large_frame);

    return max_u32(frame, FRAME_MAX) - HEADER_SIZE;
}

void session_link_up(struct peer *peer)
{
    struct engine *engine = peer->engine;

    assert(peer->state == PEER_DIALING || peer->state == PEER_ACCEPTED);
    engine->config.driver->read_clock(engine);
    describe_link(peer);
    /* Resends during the handshake may only mean that the listener was busy, so skip them. */
    if (peer->transport->ops->count_packets)
        peer->transport->ops->count_packets(peer->link, &(struct packet_counts){0});
    adopt_incarnation(peer);
    peer->frame_payload = agreed_frame_payload(peer);
    set_state(peer, PEER_UP, NEVER);
    peer->replay_until = peer->started;
    peer->ack_asked = false;
    peer->probes_unanswered = 0;
    peer->connected_at = peer->heard_at = peer->sent_at = peer->received_at = engine->now;
    credits_open(peer);
    transmit_control_soon(peer);
    engine->counters[URDS_CONN_ESTABLISHED]++;
    events_link_up(peer);
    peer->down_since = 0;
    peer->reported_reason = URDS_REASON_NONE;
    publish_peer(peer);
}

void session_close_link(struct peer *peer, uint8_t close_flag)
{
    peer->close_flag = close_flag;
    peer->send_credits = 0;
    set_state(peer, PEER_CLOSING, peer->engine->now + CLOSE_TIMEOUT);
    transmit_control_soon(peer);
}

void session_receive_close(struct peer *peer, uint8_t close_flag)
{
    peer->peer_close_flag = close_flag;
    link_failed(peer->link, URDS_REASON_CLOSED, "the peer closed the link");
}

/* Messages that are still queued go to a new session, in which both sides start afresh. */
static void end_session(struct peer *peer)
{
    struct engine *engine = peer->engine;

    if (!peer_has_unacked(peer) && engine->reserved_peer != peer) {
        peer_forget(peer);
        return;
    }
    peer->incarnation = engine_random(engine) | 1;
    peer->remote_incarnation = peer->last_received = peer->ack_sent = 0;
    peer->down_since = 0;
    peer->failures = 0;
    peer->failing_since = engine->now;
    set_state(peer, PEER_DOWN, engine->config.answer_only ? NEVER : engine->now);
    publish_peer(peer);
}

static void close_in_order(struct peer *peer)
{
    uint8_t heard = peer->peer_close_flag & (WIRE_GOODBYE | WIRE_IDLE);
    bool final = (heard & WIRE_GOODBYE) || peer->engine->closing;

    set_cause(&peer->cause, URDS_REASON_CLOSED, "%s",
              heard & WIRE_GOODBYE ? "the peer closed its endpoint"
              : final              ? "this endpoint was closed"
                                   : "the link was idle");
    events_link_down(peer, true);
    session_detach(peer);
    /* The acknowledgement in a goodbye is final, so no message is in doubt. */
    if (heard)
        peer->started = peer->acked;
    if (final)
        give_up_on_messages(peer, peer->last_queued, &peer->cause);
    end_session(peer);
}

/* Whether the outage began when we last heard from the peer, and not when the link failed here. A
 * peer that has lost its port can tell us only after it has one again. */
static bool noticed_late(const struct peer *peer)
{
    enum urds_reason reason = peer->cause.reason;
    bool awaited_answer =
        peer->probes_unanswered || (peer->acked < peer->started && !peer->peer_not_reading);

    return reason == URDS_REASON_SILENT || reason == URDS_REASON_TRANSFER ||
           (reason == URDS_REASON_DISCONNECTED && awaited_answer);
}

static void note_outage(struct peer *peer)
{
    struct engine *engine = peer->engine;
    enum urds_reason reason = peer->cause.reason;

    peer->resets++;
    engine->counters[URDS_CONN_RESET]++;
    peer->reset_at = peer->down_since = noticed_late(peer) ? peer->heard_at : engine->now;
    peer->outage_reason = reason;
    /* The give-up time restarts only if there was progress. A link that comes up and then fails on
     * the same message is not progress. */
    if (!peer->failing_since || peer->acked != peer->acked_at_failure || peer->peer_not_reading ||
        reason == URDS_REASON_RESET) {
        peer->failing_since = engine->now;
        peer->acked_at_failure = peer->acked;
        peer->failures = 0;
    }
    events_link_down(peer, true);
}

/* A dial that lost to the peer's own dial has no reason, and does not count as a failure. */
static void note_failed_dial(struct peer *peer)
{
    if (peer->cause.reason == URDS_REASON_NONE)
        return;
    peer->engine->counters[URDS_CONN_DIAL_FAILED]++;
    if (peer->cause.reason == peer->reported_reason)
        return;
    peer->reported_reason = peer->cause.reason;
    describe_link(peer);
    events_link_down(peer, false);
}

static void schedule_redial(struct peer *peer)
{
    struct engine *engine = peer->engine;
    uint32_t doublings = peer->transport->dials_are_costly ? COSTLY_DOUBLINGS : BACKOFF_DOUBLINGS;
    uint64_t ceiling = BACKOFF_FLOOR << min_u32(peer->failures++, doublings);

    if (!engine->config.answer_only)
        set_state(peer, PEER_DOWN,
                  engine->now + ceiling / 2 + engine_random(engine) % (ceiling / 2));
    publish_peer(peer);
}

static bool ends_in_order(const struct peer *peer)
{
    return (peer->peer_close_flag & (WIRE_GOODBYE | WIRE_IDLE)) || peer->engine->closing ||
           (peer->close_flag == WIRE_IDLE && peer->close_flag_sent);
}

void session_end_link(struct peer *peer)
{
    if (peer_is_linked(peer) && ends_in_order(peer)) {
        close_in_order(peer);
        return;
    }
    if (peer->close_flag == WIRE_RESET)
        set_cause(&peer->cause, URDS_REASON_RESET, "asked for on this side");
    else if (peer->peer_close_flag)
        set_cause(&peer->cause, URDS_REASON_RESET, "asked for by the peer");
    if (peer_is_linked(peer))
        note_outage(peer);
    else if (peer->state == PEER_DIALING)
        note_failed_dial(peer);
    session_detach(peer);
    /* A dialler that we accepted knows our incarnation even if its first frame never came, so we
     * must keep the peer. */
    if (peer->remote_hello.incarnation || session_wants_link(peer))
        schedule_redial(peer);
    else
        peer_forget(peer);
}

void session_give_up(struct peer *peer)
{
    struct cause cause;

    set_cause(&cause, peer->cause.reason ? peer->cause.reason : URDS_REASON_NO_ANSWER,
              "gave up after %.1f s%s%.150s", (double)peer->engine->config.give_up / SECOND,
              peer->cause.detail[0] ? "; last: " : "", peer->cause.detail);
    if (peer->link)
        session_detach(peer);
    give_up_on_messages(peer, peer->last_queued, &cause);
    end_session(peer);
}

void session_abandon(struct peer *peer)
{
    struct cause cause;

    set_cause(&cause, URDS_REASON_CLOSED, "this endpoint was closed");
    if (peer->link)
        session_detach(peer);
    give_up_on_messages(peer, peer->last_queued, &cause);
    peer_forget(peer);
}

void session_close_all(struct engine *engine)
{
    struct peer *peer, *next;

    engine->closing = true;
    engine->reserved_peer = NULL;
    cds_list_for_each_entry_safe(peer, next, &engine->peers, all) {
        if (peer->state == PEER_UP)
            session_close_link(peer, WIRE_GOODBYE);
        else if (peer->state == PEER_CLOSING && !peer->close_flag_sent)
            peer->close_flag = WIRE_GOODBYE;
        else if (peer->state != PEER_CLOSING)
            session_abandon(peer);
    }
}
