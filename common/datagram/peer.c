#include <errno.h>
#include <netinet/ip.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/pattern.h"
#include "common/datagram/ud.h"

#define MAX_HELD 32U
#define SILENCE_NS NS_PER_S
#define REFUSAL_LIFE_NS (3 * NS_PER_S) /* a host sends a peer about one ICMP error a second */
#define SESSION_STEP UINT64_C(0xd1b54a32d192ed03)

static bool is_ud(const struct datagram_peer *peer)
{
    return peer->route.transport == URDS_TRANSPORT_VERBS;
}

static bool find_free_slot(struct datagram_endpoint *endpoint)
{
    while (endpoint->first_free < endpoint->slot_count && endpoint->peers[endpoint->first_free])
        endpoint->first_free++;
    if (endpoint->first_free < endpoint->slot_count)
        return true;
    uint32_t count = 2 * endpoint->slot_count + 8;
    struct datagram_peer **grown =
        reallocarray((void *)endpoint->peers, count, sizeof(struct datagram_peer *));
    if (!grown)
        return false;
    endpoint->peers = grown;
    while (endpoint->slot_count < count)
        grown[endpoint->slot_count++] = NULL;
    return true;
}

int datagram_add(struct datagram_endpoint *endpoint, const struct datagram_route *route,
                 void *context, struct datagram_peer **added)
{
    struct datagram_peer *peer = find_free_slot(endpoint) ? malloc(sizeof(*peer)) : NULL;
    if (!peer)
        return -ENOMEM;
    *peer =
        (struct datagram_peer){.endpoint = endpoint,
                               .route = *route,
                               .status.path = {.transport = route->transport, .tos = route->tos},
                               .context = context,
                               .slot = endpoint->first_free,
                               .session = endpoint->last_session += SESSION_STEP,
                               .is_group = datagram_is_group(&route->destination),
                               .due_ns = NEVER_NS};
    peer->route.source.port = 0;
    peer->route.destination.port = route->destination.port ?: URDS_PING_PORT;
    CDS_INIT_LIST_HEAD(&peer->timed);
    CDS_INIT_LIST_HEAD(&peer->changed);
    *added = endpoint->peers[peer->slot] = peer;
    if (!is_ud(peer))
        udp_attach(peer);
    else if (peer->is_group)
        ud_resolve(peer, clock_now_ns());
    return 0;
}

void datagram_remove(struct datagram_peer *peer)
{
    struct datagram_endpoint *endpoint = peer->endpoint;
    ud_detach(peer);
    udp_release(endpoint, peer->socket);
    cds_list_del(&peer->timed);
    cds_list_del(&peer->changed);
    endpoint->peers[peer->slot] = NULL;
    endpoint->first_free = MIN(endpoint->first_free, peer->slot);
    free(peer);
}

const struct datagram_status *datagram_status(const struct datagram_peer *peer)
{
    return &peer->status;
}

struct datagram_peer *peer_of(const struct datagram_endpoint *endpoint, const struct packet *packet)
{
    struct datagram_peer *peer =
        packet->slot < endpoint->slot_count ? endpoint->peers[packet->slot] : NULL;
    return peer && peer->session == packet->session ? peer : NULL;
}

/* ---- States and timers ---- */

static void set_state(struct datagram_peer *peer, enum datagram_state state)
{
    if (peer->status.state != state && cds_list_empty(&peer->changed))
        cds_list_add_tail(&peer->changed, &peer->endpoint->changed);
    peer->status.state = state;
    if (state == DATAGRAM_UP)
        peer->status.detail[0] = '\0';
}

void peer_fail(struct datagram_peer *peer, enum datagram_state state, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(peer->status.detail, sizeof(peer->status.detail), format, arguments);
    va_end(arguments);
    peer->held_count = 0;
    set_state(peer, state);
}

int peer_fail_locally(struct datagram_peer *peer, int error, const char *detail)
{
    peer_fail(peer, DATAGRAM_LOCAL_FAULT, "%s", detail);
    return peer->status.error = error;
}

void peer_set_timer(struct datagram_peer *peer, int64_t due_ns)
{
    peer->due_ns = due_ns;
    if (due_ns != NEVER_NS && cds_list_empty(&peer->timed))
        cds_list_add_tail(&peer->timed, &peer->endpoint->timed);
    endpoint_wake_at(peer->endpoint, due_ns);
}

/* A responder that has restarted has another queue pair. Asking for it also tells a host without a
 * responder from one that is silent. */
static void notice_silence(struct datagram_peer *peer, int64_t now_ns)
{
    enum datagram_state state = peer->status.state;
    if (is_ud(peer))
        ud_resolve(peer, now_ns);
    else if (state == DATAGRAM_RESOLVING || state == DATAGRAM_UP ||
             (state == DATAGRAM_NO_RESPONDER &&
              peer->asked_ns - peer->refused_ns > REFUSAL_LIFE_NS))
        peer_fail(peer, DATAGRAM_NO_ANSWER, "nothing comes back from UDP port %u",
                  peer->route.destination.port);
}

void peers_run_timers(struct datagram_endpoint *endpoint, int64_t now_ns)
{
    for (struct cds_list_head *node = endpoint->timed.next, *next; node != &endpoint->timed;
         node = next) {
        struct datagram_peer *peer = OWNER_OF(node, struct datagram_peer, timed);
        next = node->next;
        if (peer->due_ns <= now_ns) {
            peer->due_ns = NEVER_NS;
            if (peer->resolver.id)
                ud_attempt_timed_out(peer, now_ns);
            else
                notice_silence(peer, now_ns);
        }
        if (peer->due_ns == NEVER_NS)
            cds_list_del_init(node);
        endpoint_wake_at(endpoint, peer->due_ns);
    }
}

/* ---- Sending ---- */

/* Returns 1 if the peer can be sent to, 0 while it is being resolved, or -errno. */
static int prepare(struct datagram_peer *peer)
{
    peer->asked_ns = clock_now_ns();
    if (!is_ud(peer))
        return peer->socket ? 1 : udp_attach(peer) ?: 1;
    if (peer->address)
        return 1;
    peer->unanswered_since_ns = peer->unanswered_since_ns ?: peer->asked_ns;
    ud_resolve(peer, peer->asked_ns);
    return peer->status.state == DATAGRAM_LOCAL_FAULT && !peer->resolver.id ? peer->status.error
                                                                            : 0;
}

/* The payload is in the buffer already, so that writing it is no part of the round trip. */
static int transmit(struct datagram_peer *peer, struct packet *packet)
{
    struct datagram_endpoint *endpoint = peer->endpoint;
    int64_t now_ns = clock_now_ns();
    packet->tos = peer->route.tos;
    packet->flow = peer->flow_label;
    packet->slot = peer->slot;
    packet->ticket = ++endpoint->last_ticket;
    packet->session = peer->session;
    packet->posted_ns = (uint64_t)now_ns;
    packet_write(endpoint->buffer, packet);
    int result = is_ud(peer) ? ud_send(peer, packet) : udp_send(peer, packet->length);
    if (result < 0)
        return result;
    if (peer->status.state == DATAGRAM_LOCAL_FAULT)
        set_state(peer, peer->is_group ? DATAGRAM_UP : DATAGRAM_RESOLVING);
    peer->unanswered_since_ns = peer->unanswered_since_ns ?: now_ns;
    if (peer->due_ns == NEVER_NS && !peer->is_group)
        peer_set_timer(peer, now_ns + SILENCE_NS);
    return 0;
}

static int send_probe(struct datagram_peer *peer, uint64_t sequence, uint32_t size)
{
    struct packet packet = {.kind = peer->is_group ? PACKET_GROUP : PACKET_PROBE,
                            .length = (uint16_t)size,
                            .sequence = sequence,
                            .number = peer->tally.sent + 1};
    payload_fill(peer->endpoint->buffer + DATAGRAM_MIN_BYTES, size - DATAGRAM_MIN_BYTES, sequence);
    int result = transmit(peer, &packet);
    if (result == 0)
        tally_sent(&peer->tally, (int64_t)packet.posted_ns);
    return result;
}

/* After a fault only the newest probe waits, so that those of an outage stay lost. */
static void hold(struct datagram_peer *peer, uint64_t sequence, uint32_t size)
{
    bool is_failing = peer->status.state != DATAGRAM_RESOLVING && peer->status.state != DATAGRAM_UP;
    if (is_failing || sequence != peer->first_held + peer->held_count || size != peer->held_size)
        peer->held_count = 0;
    peer->held_count = MIN(peer->held_count + 1, MAX_HELD);
    peer->first_held = sequence + 1 - peer->held_count;
    peer->held_size = size;
}

int datagram_send(struct datagram_peer *peer, uint64_t sequence, uint32_t size)
{
    size = MAX(size, DATAGRAM_MIN_BYTES);
    if (size > DATAGRAM_MAX_BYTES)
        return peer_fail_locally(peer, -EMSGSIZE, "the probe is larger than a datagram can be");
    int result = prepare(peer);
    if (result == 0)
        hold(peer, sequence, size);
    return result > 0 ? send_probe(peer, sequence, size) : result;
}

void peer_resolved(struct datagram_peer *peer)
{
    uint32_t count = peer->held_count;
    peer->held_count = 0;
    set_state(peer, DATAGRAM_UP);
    for (uint32_t i = 0; i < count && send_probe(peer, peer->first_held + i, peer->held_size) == 0;
         i++)
        continue;
}

void datagram_ask(struct datagram_peer *peer)
{
    if (prepare(peer) > 0)
        transmit(peer, &(struct packet){.kind = PACKET_QUERY,
                                        .length = DATAGRAM_MIN_BYTES,
                                        .number = peer->tally.sent});
}

void datagram_invite(struct datagram_peer *peer, const struct datagram_peer *group)
{
    if (prepare(peer) > 0)
        transmit(peer, &(struct packet){.kind = PACKET_INVITE,
                                        .length = DATAGRAM_MIN_BYTES,
                                        .sequence = group->session,
                                        .number = group->tally.sent,
                                        .group = group->route.destination.ip,
                                        .invited = peer->route.destination.ip});
}

/* ---- Answers ---- */

/* Whatever a clock or a responder claims, no part can be longer than the whole. */
static struct datagram_times split_round_trip(const struct packet *reply,
                                              const struct arrival *arrival)
{
    int64_t left_ns = (int64_t)reply->posted_ns, rtt_ns = arrival->taken_ns - left_ns;
    if (arrival->clock == DATAGRAM_CLOCK_ADAPTER)
        ud_find_departure(arrival->queue, reply->ticket, &left_ns);
    int64_t away_ns = MIN(MAX(arrival->arrived_ns - left_ns, 0), rtt_ns);
    int64_t responder_ns = MIN((int64_t)reply->delay_ns, away_ns);
    return (struct datagram_times){.rtt_ns = rtt_ns,
                                   .network_ns = away_ns - responder_ns,
                                   .prober_ns = rtt_ns - away_ns,
                                   .responder_ns = responder_ns,
                                   .prober_clock = arrival->clock,
                                   .responder_clock = reply->clock};
}

static void describe_reply(const struct datagram_peer *peer, const struct packet *reply,
                           const struct arrival *arrival, struct datagram_event *event)
{
    int64_t posted_ns = (int64_t)reply->posted_ns;
    bool is_intact = reply->length == arrival->length && peer->tally.sent &&
                     posted_ns >= peer->tally.first_sent_ns && posted_ns <= arrival->taken_ns &&
                     payload_matches(peer->endpoint->buffer + DATAGRAM_MIN_BYTES,
                                     arrival->length - DATAGRAM_MIN_BYTES, reply->sequence);
    event->kind = is_intact ? DATAGRAM_REPLY : DATAGRAM_DAMAGED;
    event->sequence = reply->sequence;
    event->length = (uint32_t)arrival->length;
    if (is_intact)
        event->times = split_round_trip(reply, arrival);
}

static void take_membership(struct datagram_peer *peer, const struct packet *answer)
{
    struct datagram_membership *known = &peer->status.membership;
    if (answer->number < known->asked_at)
        return;
    known->has_rejoined |=
        known->state == MEMBER_JOINED && answer->count.epoch != peer->member_epoch;
    peer->member_epoch = answer->count.epoch;
    known->state = answer->member;
    known->received = answer->count.received;
    known->asked_at = answer->number;
}

/* On RoCE v2 an IPv4 header takes the second half of the GRH's place. An answer leaves with
 * HOP_LIMIT, unless it is UDP from a host that begins with one of the other usual values. */
static void count_routers(struct datagram_peer *peer, const struct arrival *arrival)
{
    const uint8_t *ipv4 =
        (const uint8_t *)&arrival->grh + sizeof(arrival->grh) - sizeof(struct iphdr);
    unsigned ttl = arrival->ttl;
    if (arrival->queue && peer->status.destination_port)
        ttl = urds_addr_is_ipv4(&peer->route.source) ? ipv4[offsetof(struct iphdr, ttl)]
                                                     : arrival->grh.hop_limit;
    unsigned first = ttl <= HOP_LIMIT       ? HOP_LIMIT
                     : ttl <= 2 * HOP_LIMIT ? 2 * HOP_LIMIT
                                            : UINT8_MAX;
    peer->status.has_routers = ttl > 0;
    peer->status.routers = (uint8_t)(ttl ? first - ttl : 0);
}

void peer_take_answer(struct datagram_peer *peer, const struct packet *answer,
                      const struct arrival *arrival)
{
    struct datagram_event *event = &peer->endpoint->event;
    *event =
        (struct datagram_event){.kind = DATAGRAM_COUNTED, .peer = peer, .context = peer->context};
    peer->endpoint->has_event = true;
    if (answer->kind == PACKET_REPLY)
        describe_reply(peer, answer, arrival, event);
    if (answer->kind == PACKET_MEMBER)
        take_membership(peer, answer);
    else
        tally_answer(&peer->tally, answer, arrival->taken_ns);
    peer->status.loss = tally_loss(&peer->tally);
    peer->status.reply_source_port = answer->flow;
    count_routers(peer, arrival);
    peer->unanswered_since_ns = 0;
    peer->attempts = 0;
    if (!peer->resolver.id)
        peer->due_ns = NEVER_NS;
    set_state(peer, DATAGRAM_UP);
}
