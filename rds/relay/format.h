/* The relay: the socket and the shared memory between an endpoint and its gateway.
 * docs/internals/protocol.md has an overview.
 *
 * The endpoint creates the memory, so its contents outlive a gateway. Neither side trusts the
 * other. A side that is about to sleep says so in the control page, and then checks the rings once
 * more. The other side writes to a ring, and then checks the control page. All of those accesses
 * are sequentially consistent, so at least one side sees the other's write. A sleeper is woken by a
 * doorbell, which is a packet of one byte on the socket. */
#pragma once

#include <string.h>
#include <urds_remote.h>

#include "rds/base/kernel_rds.h"
#include "rds/base/link_info.h"
#include "rds/relay/ring.h"

#define RELAY_MAGIC 0x75726731U /* changes with the layout of anything here */
#define RELAY_DOORBELL_SIZE 1
#define RELAY_FLOWS 4096U       /* destinations with messages under way */
#define RELAY_REQUEST_IDS 4096U /* requests whose notice has not been read */
#define RELAY_BOUNCE_SIZE (1ULL << 30)
#define RELAY_PAGE (64U << 10) /* no machine's pages are larger */

/* Each record in the two message rings is this header, followed by the payload. */
struct relay_envelope {
    struct urds_addr peer;
    uint64_t cookie; /* offered with the message */
    uint32_t length;
    uint32_t key; /* the key that the message's transfer uses */
    /* The rest is for outgoing messages only. */
    uint64_t id;
    uint64_t remote_address, bounce_offset;
    uint32_t transfer_length;
    uint32_t flow;       /* an index into relay_control.completions */
    uint32_t request_id; /* identifies the notice; 0 if none is wanted */
    uint8_t transfer, silent, reserved[2];
};

struct relay_notice {
    uint32_t request_id, status;
};

/* Counts the messages to one destination that the gateway has finished with. */
struct relay_completions {
    _Atomic uint64_t messages, bytes;
    _Atomic uint64_t acknowledged_id, undelivered;
};

enum relay_wake {
    RELAY_WAKE_MESSAGE = URDS_READABLE,
    RELAY_WAKE_PROGRESS = URDS_WRITABLE,
    RELAY_WAKE_EVENT = URDS_EVENT,
    RELAY_WAKE_NOTICE = URDS_NOTICE,
};

enum relay_ring_id {
    RELAY_OUTGOING, /* the only one that the endpoint writes */
    RELAY_INCOMING,
    RELAY_EVENTS,
    RELAY_NOTICES,
    RELAY_RINGS
};

struct relay_control {
    struct relay_ring_cursors cursors[RELAY_RINGS];
    _Alignas(128) _Atomic uint32_t gateway_asleep;
    /* The endpoint is asleep until one of these conditions (enum relay_wake) holds. */
    _Alignas(128) _Atomic uint32_t wake_mask;
    /* If this is not 0, the endpoint rings the doorbell once it has read the incoming ring up to
     * here. */
    _Atomic uint64_t low_water;
    _Atomic uint64_t events_dropped;
    _Atomic uint32_t keys_lost; /* the regions' keys were lost with their device */
    _Alignas(128) _Atomic uint64_t counters[URDS_COUNTERS];
    struct relay_completions completions[RELAY_FLOWS];
};

/* One side's view of the memory. */
struct relay {
    struct relay_control *control;
    struct relay_ring rings[RELAY_RINGS];
    uint8_t *bounce; /* copies of regions, and the data of transfers */
};

enum relay_opcode {
    RELAY_ATTACH = 1, /* the first call, which carries the memory */
    RELAY_LINK,
    RELAY_CANCEL,
    RELAY_RESET,
    RELAY_REGISTER,
    RELAY_RELEASE,
};

/* In region_flags: the endpoint will put the reply's address in its cookies. Version 0.1.0 does not
 * say this, and expects every region to begin at address 0. */
#define RELAY_ANY_ADDRESS (1U << 31)

/* In the key of the reply to RELAY_ATTACH: the gateway carries messages to the endpoint's own
 * address. Version 0.1.0 does not say this, and detaches an endpoint that sends one. */
#define RELAY_HAS_LOOPBACK 1U

struct relay_call {
    uint32_t magic, serial, opcode;
    uint32_t flow;         /* RELAY_FLOWS if there is none */
    struct urds_addr addr; /* the endpoint's own in RELAY_ATTACH, else the peer's */
    uint32_t transport, tos, receive_buffer, give_up_ms;
    uint64_t bounce_offset, length;
    uint32_t region_flags, key;
};

struct relay_reply {
    uint32_t serial;
    int32_t result;
    uint32_t key, address;             /* of a region, but see RELAY_HAS_LOOPBACK */
    uint8_t link[LINK_INFO_BASE_SIZE]; /* the start of a struct urds_link_info */
    char explanation[URDS_EVENT_TEXT];
};

static inline struct urds_link_info relay_reply_link(const struct relay_reply *reply)
{
    struct urds_link_info info = {0};

    memcpy(&info, reply->link, sizeof(reply->link));
    return info;
}

static inline void relay_reply_set_link(struct relay_reply *reply, struct urds_link_info info)
{
    memcpy(reply->link, &info, sizeof(reply->link));
}

size_t relay_memory_size(void);
int relay_map(struct relay *relay, int fd, bool is_gateway);
void relay_unmap(struct relay *relay);
/* Copies out the next envelope and points at its payload. -EAGAIN, or -EPROTO if malformed. */
int relay_peek(struct relay_ring *ring, struct relay_envelope *envelope, const uint8_t **payload);

static inline size_t relay_record_size(uint32_t length)
{
    return sizeof(struct relay_envelope) + length;
}

static inline bool relay_bounce_holds(uint64_t offset, uint64_t length)
{
    return length <= RELAY_BOUNCE_SIZE && offset <= RELAY_BOUNCE_SIZE - length;
}

/* A peer cannot be of the other family, and port 1 is reserved. A ping to our own address is
 * refused, because the gateway's own answer would pass for a kernel's. */
static inline bool relay_can_reach(const struct urds_addr *local, const struct urds_addr *peer)
{
    return urds_addr_is_ipv4(local) == urds_addr_is_ipv4(peer) && peer->port != KERNEL_PROBE_PORT &&
           (peer->port || !IN6_ARE_ADDR_EQUAL(&local->ip, &peer->ip));
}

/* Fails through explain() unless kernel RDS can use that transport. */
int relay_check_transport(uint32_t transport);

/* These return the socket of the gateway for an address, or -errno. The address :: stands for
 * all. */
int relay_bind(const struct urds_addr *local);
int relay_connect(const struct urds_addr *local);
void relay_send_doorbell(int socket);
/* Receives a doorbell or a packet of that size, and returns its length. If memory is not NULL, one
 * descriptor must come with it. It fails with -EAGAIN, -EPROTO, or -ECONNRESET once the other side
 * has gone. */
ssize_t relay_receive(int socket, void *packet, size_t size, int *memory);
