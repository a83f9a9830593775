/* Sends and answers datagram probes: UD on verbs, and UDP where the transport is tcp. Nothing
 * resends them, so they show the loss that RC hides.
 *
 * An endpoint has one queue pair for each RDMA port that it uses, however many peers there are, and
 * the same one both probes and answers. It never prints, and belongs to one thread at a time. It
 * blocks only on RoCE, for up to a second, while it makes the address of a prober that does not
 * answer neighbour discovery. It keeps no schedule and no timeouts: prober_open_datagram in
 * common/measure/prober.h adds those, and a caller with a schedule of its own can use a tracker.
 *
 *     datagram_add(endpoint, &route, context, &peer);
 *     datagram_send(peer, sequence, size);
 *     while (datagram_next(endpoint, &event))
 *         ...;
 *     then sleep until datagram_fd is readable, or until datagram_due */
#pragma once

#include <stdbool.h>
#include <urds.h>

#define DATAGRAM_MIN_BYTES 112U         /* a shorter probe is lengthened to this */
#define DATAGRAM_MAX_BYTES 65507U       /* for UDP; a UD probe must fit the path's MTU */
#define DATAGRAM_FIRST_FLOW_PORT 49152U /* RoCE's source ports run from here to 65535 */
#define DATAGRAM_DETAIL_TEXT 256

struct datagram_endpoint;
struct datagram_peer;

/* All zeros gives an endpoint that only probes. */
struct datagram_settings {
    bool answers_ud, answers_udp;
    /* Where it answers. All zeros means every address, including those that are added later. Port 0
     * means URDS_PING_PORT. */
    struct urds_addr local;
};

struct datagram_route {
    struct urds_addr source;       /* one of this host's addresses; its port is ignored */
    struct urds_addr destination;  /* port 0 means URDS_PING_PORT */
    enum urds_transport transport; /* verbs for UD, or tcp for UDP */
    uint8_t tos;                   /* replies have it too */
    /* 0 shares the port's queue pair, or the address's socket. Any other value asks for a flow with
     * that UDP source port, from DATAGRAM_FIRST_FLOW_PORT up. A flow has a queue pair or socket of
     * its own, which all peers with the same source and source_port share. It may get another port
     * than it asked for, so read the status. */
    uint16_t source_port;
};

enum datagram_state {
    DATAGRAM_RESOLVING, /* nothing is known yet */
    DATAGRAM_UP,
    DATAGRAM_NO_RESPONDER, /* the host is up, and says that nothing answers on the port */
    DATAGRAM_NO_ANSWER,    /* the host is silent, or there is no route to it */
    DATAGRAM_LOCAL_FAULT,  /* this host's port is down or gone, or it lacks a resource */
};

/* Where the times of a datagram's departure and arrival come from, from worst to best. By the
 * host's clock, a wait for a CPU can look like time in the network. */
enum datagram_clock {
    DATAGRAM_CLOCK_HOST,
    DATAGRAM_CLOCK_REJECTED, /* the host's, because the adapter's disagreed with it */
    DATAGRAM_CLOCK_KERNEL,
    DATAGRAM_CLOCK_ADAPTER,
};

/* What became of the probes that got no reply, by the responder's count. It covers the probes up to
 * the last reply, so the direction of any later loss is not known yet. A reply that is overtaken
 * counts as lost until it comes. */
struct datagram_loss {
    uint64_t outbound; /* never reached the responder */
    uint64_t inbound;  /* were answered, and the reply never came */
    uint64_t declined; /* reached a responder that was at its limit, so the network lost nothing */
};

/* What a peer last said after datagram_invite. */
struct datagram_membership {
    enum datagram_member_state {
        MEMBER_UNKNOWN,
        MEMBER_JOINING,
        MEMBER_JOINED,
        MEMBER_FAILED, /* its host or its subnet manager refused the join */
        MEMBER_BUSY,   /* it is in as many groups as it will join */
        MEMBER_STATES
    } state;
    uint64_t received; /* of the group's probes */
    uint64_t asked_at; /* how many had been sent when it was asked */
    bool has_rejoined; /* so its count is not complete */
};

struct datagram_status {
    enum datagram_state state;
    char detail[DATAGRAM_DETAIL_TEXT]; /* the cause and the remedy, if the state is a fault */
    int error;                         /* the -errno of a DATAGRAM_LOCAL_FAULT */
    struct urds_path path;
    struct datagram_loss loss;
    struct datagram_membership membership;
    /* The UDP ports on the wire, once the peer has been up. Each is 0 if it is not known, as on
     * InfiniBand. Replies go to 4791 on RoCE, and to source_port over UDP. */
    uint16_t source_port, destination_port, reply_source_port;
    uint32_t flow_label; /* in the IPv6 header of a UD probe */
    bool has_routers;    /* an answer has come in an IP packet */
    uint8_t routers;     /* that the last one passed, by its TTL */
};

/* The three parts add up to the round trip, and none is negative. */
struct datagram_times {
    int64_t rtt_ns, network_ns, prober_ns, responder_ns;
    enum datagram_clock prober_clock, responder_clock;
};

struct datagram_event {
    enum {
        DATAGRAM_REPLY,   /* it may be a duplicate, or come in any order */
        DATAGRAM_DAMAGED, /* a reply whose payload is not the probe's */
        DATAGRAM_CHANGED, /* the peer's state has changed */
        DATAGRAM_COUNTED, /* datagram_ask or datagram_invite has been answered */
    } kind;
    struct datagram_peer *peer;
    void *context; /* the peer's */
    /* These are for the first two kinds. */
    uint64_t sequence;
    uint32_t length;
    struct datagram_times times;
};

/* Returns 0, or -errno with the cause in detail. A host that has no RDMA device yet is no error. */
int datagram_open(struct datagram_endpoint **endpoint, const struct datagram_settings *settings,
                  char detail[DATAGRAM_DETAIL_TEXT]);
/* Also removes its peers. NULL is allowed. */
void datagram_close(struct datagram_endpoint *endpoint);

/* Answers probes and does the work that is due. Returns false once there is no event for the
 * caller, or after a bounded amount of work. Peers may be added and removed between calls. */
bool datagram_next(struct datagram_endpoint *endpoint, struct datagram_event *event);
/* After datagram_next has returned false, call it again when this descriptor is readable, or at
 * this time of clock_now_ns. The time may be past, or INT64_MAX. Ask for it just before sleeping.
 */
int datagram_fd(const struct datagram_endpoint *endpoint);
int64_t datagram_due(const struct datagram_endpoint *endpoint);

/* For a caller that has nothing else to wait for: sleeps until one of those, a signal or the given
 * time. */
void datagram_sleep(const struct datagram_endpoint *endpoint, int64_t until_ns);

/* Returns 0 or -ENOMEM. Every other fault shows in the peer's state, and heals by itself while
 * probes are sent. A peer takes about 700 bytes and no descriptor. Over verbs its first probe
 * costs one exchange with the peer's connection manager, and on InfiniBand a path query. */
int datagram_add(struct datagram_endpoint *endpoint, const struct datagram_route *route,
                 void *context, struct datagram_peer **peer);
void datagram_remove(struct datagram_peer *peer);
const struct datagram_status *datagram_status(const struct datagram_peer *peer);

/* Sends a probe, whose reply will carry the same sequence number. While the peer is being resolved
 * its latest 32 consecutive probes wait, and that time is not part of their round trips. Returns 0,
 * or -errno if the probe cannot leave, with the cause in the status. */
int datagram_send(struct datagram_peer *peer, uint64_t sequence, uint32_t size);
/* Asks for the responder's count, to learn the direction of the last losses. The question is not a
 * probe, and can be lost too. */
void datagram_ask(struct datagram_peer *peer);

/* A peer whose destination is a multicast address is a group. It is up once probes can be sent to
 * it, and nobody answers those. This asks a peer to be in the group for the next 10 s, and to say
 * how many of them it has got. Repeat it, since it can be lost. */
void datagram_invite(struct datagram_peer *peer, const struct datagram_peer *group);
bool datagram_is_group(const struct urds_addr *address);

/* Says that the thread has just woken, and had waited this long for a CPU. Where only the host's
 * clock is at hand, that wait is then not taken for time in the network. */
void datagram_woke(struct datagram_endpoint *endpoint, int64_t waited_ns);

/* "host", "kernel" or "adapter". */
const char *datagram_clock_name(enum datagram_clock clock);
