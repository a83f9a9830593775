/* The handshake has three steps: a request, an answer, and the dialler's first frame.
 *
 * The accepting side changes its session only when that first frame arrives. So a request that was
 * delayed in the network, from an abandoned dial or a process that has exited, cannot reset a
 * session. */
#include <errno.h>

#include "rds/base/addr.h"
#include "rds/base/error.h"
#include "rds/engine/dial_timeout.h"
#include "rds/engine/peers.h"
#include "rds/engine/receive_queue.h"
#include "rds/engine/report.h"
#include "rds/engine/session.h"

static struct hello_bytes hello_to(struct peer *peer, enum hello_kind kind)
{
    peer->first_credits_withheld = receive_queue_is_full(peer->engine);
    return hello_encode(&(struct hello){
        .version = WIRE_VERSION,
        .kind = (uint8_t)kind,
        .tos = peer->tos,
        .source_port = peer->local.port,
        .destination_port = peer->addr.port,
        .features = (peer->first_credits_withheld ? HELLO_NO_CREDITS : 0) |
                    (peer->transport->rendezvous_min ? HELLO_RENDEZVOUS : 0),
        .large_frame = peer->transport->large_frame,
        .attempt = (uint32_t)peer->attempts,
        .incarnation = peer->incarnation,
    });
}

void session_dial(struct peer *peer)
{
    struct engine *engine = peer->engine;
    const struct route route = {.local = peer->local, .remote = peer->addr, .tos = peer->tos};

    peer->attempts++;
    peer->attempt_at = engine->now;
    peer->refused_crossing_dial = false;

    struct hello_bytes hello = hello_to(peer, HELLO_REQUEST);
    struct link *link = peer->transport->ops->dial(peer->transport, peer, &route, &hello);

    if (link) {
        session_attach(peer, link, PEER_DIALING, dial_timeout(peer));
    } else {
        peer->deadline = engine->now + REDIAL_TIMEOUT;
        engine_wake_at(engine, peer->deadline);
    }
}

int session_route(struct engine *engine, const struct urds_addr *to, struct transport **transport)
{
    char name[URDS_ADDR_TEXT];

    if (engine->config.answer_only)
        return explain(-ENOTCONN,
                       "a wildcard endpoint only answers, and has no link from %s; "
                       "to send the first message, bind it to one address",
                       urds_addr_text(to, name));

    int result = addr_check_destination(&engine->config.local, to);

    return result ? result : engine->config.driver->route(engine, to, transport);
}

int session_add_peer(struct engine *engine, const struct urds_addr *to, struct peer **made)
{
    struct transport *transport = NULL;
    char name[URDS_ADDR_TEXT];
    int result = session_route(engine, to, &transport);

    if (!transport)
        return result;
    engine->config.driver->read_clock(engine);

    struct peer *peer = peer_create(engine, to, &engine->config.local, transport);

    if (!peer)
        return explain(-ENOBUFS,
                       "cannot add peer %s: the endpoint already has %u peers; raise max_peers",
                       urds_addr_text(to, name), engine->peer_count);
    peer->is_self = addr_equal(to, &engine->config.local);
    peer->path = session_path(transport, NULL, peer->tos);
    if (!peer->is_self)
        session_dial(peer);
    *made = peer;
    return 0;
}

static void refuse(struct link *link, enum hello_kind why)
{
    struct hello_bytes hello =
        hello_encode(&(struct hello){.version = WIRE_VERSION, .kind = (uint8_t)why});

    if (why != HELLO_REFUSE_RACE)
        link->transport->engine->counters[URDS_CONN_REFUSED]++;
    link->transport->ops->reject(link, &hello);
}

static enum hello_kind check_request(const struct engine *engine, struct hello *hello,
                                     const struct hello_bytes *bytes)
{
    if (!hello_decode(hello, bytes))
        return HELLO_REFUSE_MALFORMED;
    if (hello->version != WIRE_VERSION)
        return HELLO_REFUSE_VERSION;
    if (hello->kind != HELLO_REQUEST || !hello->incarnation || !hello->source_port ||
        hello->destination_port != engine->config.local.port)
        return HELLO_REFUSE_MALFORMED;
    return engine->closing ? HELLO_REFUSE_CLOSING : HELLO_ACCEPT;
}

/* One peer may dial a wildcard endpoint at two of its addresses. The `via` field keeps the two
 * apart. */
static struct urds_addr key_of_dialler(const struct engine *engine, const struct urds_addr *local,
                                       struct urds_addr remote)
{
    struct addr_words words = addr_words(local);
    const struct peer *other;

    remote.via = (uint16_t)((words.high + words.low) * engine->hash_factor >> 48);
    if (!remote.scope_id)
        remote.scope_id = local->scope_id;
    remote = peer_key(engine, &remote);
    while (engine->config.answer_only && (other = peer_find(engine, &remote)) &&
           !IN6_ARE_ADDR_EQUAL(&other->local.ip, &local->ip))
        remote.via++;
    return remote;
}

static bool our_dial_wins(const struct peer *peer)
{
    int order = memcmp(&peer->local.ip, &peer->addr.ip, sizeof(peer->addr.ip));

    return order ? order < 0 : peer->local.port < peer->addr.port;
}

/* If the peer has had our refusal and dialled again while our own dial is still unanswered, ours
 * was probably lost in an outage. Holding on to it would keep the link down until it timed out. */
static bool our_dial_seems_lost(const struct peer *peer)
{
    return peer->refused_crossing_dial && peer->engine->now >= peer->attempt_at + REDIAL_TIMEOUT;
}

static bool loses_race(const struct peer *peer, const struct hello *request)
{
    const struct hello *latest = &peer->remote_hello;
    bool overtaken = request->incarnation == latest->incarnation &&
                     (int32_t)(request->attempt - latest->attempt) <= 0;

    return peer->is_self || overtaken ||
           (peer->state == PEER_DIALING && !peer->failed && our_dial_wins(peer) &&
            !our_dial_seems_lost(peer));
}

/* The peer has dialled, so it is no longer using the link that we still hold. */
static void retire_link(struct peer *peer, const struct hello *request)
{
    struct transport *transport = peer->transport;

    if (!peer_is_linked(peer) && !peer->failed) {
        session_detach(peer);
        return;
    }
    if (request->incarnation == peer->remote_incarnation)
        link_failed(peer->link, URDS_REASON_DISCONNECTED,
                    "the peer lost the link and dialled again");
    else
        link_failed(peer->link, URDS_REASON_RESTARTED,
                    "a new endpoint dialled from the peer's port");
    links_close_failed(transport);
}

static void accept_request(struct peer *peer, struct link *link, const struct hello *request)
{
    peer->remote_hello = *request;
    peer->tos = peer->path.tos = request->tos;
    session_attach(peer, link, PEER_ACCEPTED, FIRST_DIAL_TIMEOUT + dial_timeout(peer));

    struct hello_bytes answer = hello_to(peer, HELLO_ACCEPT);

    link->transport->ops->accept(link, &answer);
}

void link_requested(struct link *link, const struct urds_addr *local,
                    const struct urds_addr *remote, const struct hello_bytes *hello)
{
    struct engine *engine = link->transport->engine;
    struct hello request;
    enum hello_kind verdict = check_request(engine, &request, hello);

    /* The transports of an endpoint on 0.0.0.0 listen on ::, but it serves only IPv4. */
    if (verdict == HELLO_ACCEPT && engine->config.answer_only &&
        urds_addr_is_ipv4(&engine->config.local) && !urds_addr_is_ipv4(remote))
        verdict = HELLO_REFUSE_FAMILY;
    if (verdict != HELLO_ACCEPT) {
        refuse(link, verdict);
        return;
    }

    struct urds_addr own = engine->config.answer_only ? *local : engine->config.local;
    struct urds_addr key = *remote;

    own.port = engine->config.local.port;
    key.port = request.source_port;
    key = key_of_dialler(engine, &own, key);

    struct peer *peer = peer_find(engine, &key);

    if (peer && loses_race(peer, &request)) {
        peer->refused_crossing_dial = true;
        refuse(link, HELLO_REFUSE_RACE);
        return;
    }
    if (peer && peer->link) {
        retire_link(peer, &request);
        peer = peer_find(engine, &key);
    }
    if (!peer)
        peer = peer_create(engine, &key, &own, link->transport);
    if (peer)
        accept_request(peer, link, &request);
    else
        refuse(link, HELLO_REFUSE_FULL);
}

void link_accepted(struct link *link, const struct hello_bytes *hello)
{
    struct peer *peer = link->peer;
    struct hello answer;

    if (peer->state != PEER_DIALING || peer->failed)
        return;
    if (!hello_decode(&answer, hello) || answer.version != WIRE_VERSION ||
        answer.kind != HELLO_ACCEPT || !answer.incarnation) {
        link_failed(link, URDS_REASON_PROTOCOL,
                    "the program that accepted the dial is not a urds endpoint");
        return;
    }
    peer->remote_hello = answer;
    dial_note_answer(peer);
    session_link_up(peer);
}

static void lose_race(struct link *link)
{
    dial_note_answer(link->peer);
    link_failed(link, URDS_REASON_NONE, "the peer was dialling us at the same time");
}

void link_rejected(struct link *link, const struct hello_bytes *hello)
{
    struct hello answer;

    if (!hello_decode(&answer, hello))
        link_failed(link, URDS_REASON_REJECTED,
                    "the program on that port is not a urds endpoint, or "
                    "it had no resources for the link");
    else if (answer.kind == HELLO_REFUSE_RACE)
        lose_race(link);
    else if (answer.kind == HELLO_REFUSE_VERSION)
        link_failed(link, URDS_REASON_REJECTED, "the peer uses protocol version %u, and we use %u",
                    answer.version, WIRE_VERSION);
    else if (answer.kind == HELLO_REFUSE_FULL)
        link_failed(link, URDS_REASON_REJECTED, "the peer has reached its max_peers limit");
    else if (answer.kind == HELLO_REFUSE_FAMILY)
        link_failed(link, URDS_REASON_REJECTED,
                    "the peer is bound to 0.0.0.0, so it takes only IPv4");
    else if (answer.kind == HELLO_REFUSE_CLOSING)
        link_failed(link, URDS_REASON_NO_LISTENER, "the endpoint there is closing");
    else
        link_failed(link, URDS_REASON_REJECTED, "the peer could not decode our connect data");
}
