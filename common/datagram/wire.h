/* The header of a datagram probe and its reply. See docs/internals/protocol.md. */
#pragma once

#include "common/datagram/datagram.h"

/* Each answer is its request plus one. */
enum packet_kind {
    PACKET_PROBE = 1,
    PACKET_REPLY,
    PACKET_QUERY,
    PACKET_COUNT,
    PACKET_INVITE,
    PACKET_MEMBER,
    PACKET_GROUP, /* is counted, and never answered */
};

/* What a responder has seen of one session. */
struct packet_count {
    uint64_t epoch;          /* changes if the responder has forgotten the session */
    uint64_t first, highest; /* the numbers that the count covers; none if first is highest + 1 */
    uint64_t received, declined;
    uint64_t memory_ns; /* it has forgotten no probe of the session that came in this much time */
};

struct packet {
    enum packet_kind kind;
    uint8_t tos;
    enum datagram_clock clock;         /* the responder's */
    enum datagram_member_state member; /* in PACKET_MEMBER */
    uint16_t flow; /* a request has the flow label to answer with, an answer its UDP source port */
    uint16_t length; /* of the whole datagram, as it was sent */
    /* A responder echoes these six. An invitation has the group's session as its sequence. */
    uint32_t slot, ticket;
    uint64_t session, sequence;
    uint64_t number; /* of the session's probes that have left, from 1 */
    uint64_t posted_ns;
    uint64_t delay_ns;              /* in the responder */
    struct packet_count count;      /* in an answer */
    struct in6_addr group, invited; /* in an invitation */
};

/* Writes DATAGRAM_MIN_BYTES. */
void packet_write(void *to, const struct packet *packet);
/* Reads untrusted bytes. Returns false unless they begin with a valid header. */
bool packet_read(struct packet *packet, const void *from, size_t length);

static inline bool packet_is_request(const struct packet *packet)
{
    return packet->kind == PACKET_PROBE || packet->kind == PACKET_QUERY ||
           packet->kind == PACKET_INVITE;
}

/* The latest 64 numbers, so that a datagram that the network has duplicated counts once. */
struct number_window {
    uint64_t highest, seen;
};

/* Returns whether the number is new. One that is older than the window is taken to be. */
bool number_window_add(struct number_window *window, uint64_t number);
