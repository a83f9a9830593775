/* The inside of an af_rds endpoint. A function here that takes a struct urds_endpoint is an
 * operation of struct backend_ops. */
#pragma once

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "rds/backend/af_rds/socket.h"
#include "rds/backend/requests.h"
#include "rds/base/error.h"
#include "rds/base/event_queue.h"
#include "rds/base/kernel_rds.h"

#define KERNEL_TCP_PORT 16385
#define LINK_POLL_INTERVAL (100 * MILLISECOND)

/* Why the kernel refused a send, which tells us what to wait for before trying again. */
enum kernel_block_reason {
    NOT_BLOCKED,
    BLOCKED_BUFFER_FULL, /* wait until the socket is writable */
    BLOCKED_CONGESTED,   /* wait for a congestion update that names the peer's port */
    /* Remote memory lacks a link or a free key. The kernel does not say when that ends, so try
     * again at the next poll of the links. */
    BLOCKED_NOT_READY,
};

struct kernel_peer {
    struct urds_link_info link; /* link.peer is the key in the endpoint's tree */
    struct cds_list_head node, blocked;
    enum kernel_block_reason block_reason;
    bool refused; /* the program got -EAGAIN, and is owed URDS_WRITABLE */
    void *held;   /* a committed message that the kernel has not accepted yet */
    size_t held_length;
    uint64_t down_since;
};

/* What recvmsg says about a message. */
struct kernel_message {
    struct urds_addr from;
    size_t length;
    uint64_t cookie;
};

struct kernel_endpoint {
    struct urds_endpoint base;
    struct urds_path path;
    enum kernel_transport transport;
    struct kernel_socket socket;
    struct kernel_socket ping_socket; /* for kernel_send_ping; opened when first needed */
    struct kernel_table table;        /* a buffer for reading the kernel's tables */
    uint64_t counters[URDS_COUNTERS];

    struct watch socket_watch, ping_watch;
    bool watches_room;  /* socket_watch includes EPOLLOUT */
    struct watch timer; /* makes urds_fd readable when the links are due to be polled */
    uint64_t timer_at;

    void *peer_tree;
    struct cds_list_head peers, blocked;
    uint32_t peer_count;
    bool writable; /* URDS_WRITABLE has yet to be reported */
    uint32_t send_limit;
    uint64_t last_id;
    uint8_t *outgoing; /* what urds_send_reserve hands out */
    struct kernel_peer *reserved_for;
    size_t reserved_length;

    /* A message that is borrowed, or that was too large for the program's buffer. */
    uint8_t *incoming;
    struct kernel_message received;
    bool has_message; /* it has been taken from the socket, but not yet given to the program */
    uint64_t received_cookie;

    uint64_t next_link_poll;
    struct event_queue events;

    void *key_tree; /* the regions that have a key */
    struct cds_list_head regions;
    struct request_queue transfers;
};

static inline struct kernel_endpoint *kernel_of(const struct urds_endpoint *endpoint)
{
    return (struct kernel_endpoint *)endpoint;
}

/* A control message for sendmsg. */
struct kernel_cmsg {
    int type; /* RDS_CMSG_* */
    const void *data;
    size_t length;
};

/* ---- send.c ---- */

/* Finds or adds the peer, and fails unless a message of this length can go to it now. */
int kernel_prepare_send(struct kernel_endpoint *kernel, const struct urds_addr *to, size_t length,
                        struct kernel_peer **peer);
/* cmsg may be NULL. */
int kernel_transmit(struct kernel_endpoint *kernel, struct kernel_peer *peer, const void *data,
                    size_t length, const struct kernel_cmsg *cmsg);
/* Returns -EAGAIN, and arranges for URDS_WRITABLE once the reason has passed. */
int kernel_refuse(struct kernel_endpoint *kernel, struct kernel_peer *peer,
                  enum kernel_block_reason reason);
/* Unblocks the peers that are blocked for this reason, if their port is in the mask, which is made
 * of RDS_CONG_MONITOR_MASK values. */
void kernel_unblock(struct kernel_endpoint *kernel, enum kernel_block_reason reason,
                    uint64_t ports);
/* Unblocks peers if the send buffer has room. Returns whether any peer still waits for room. */
bool kernel_check_room(struct kernel_endpoint *kernel);
int kernel_send(struct urds_endpoint *endpoint, const struct urds_addr *to, const void *data,
                size_t length, unsigned flags);
int kernel_reserve(struct urds_endpoint *endpoint, const struct urds_addr *to, size_t length,
                   void **data);
int kernel_commit(struct urds_endpoint *endpoint, size_t length, unsigned flags);

/* ---- receive.c ---- */

/* Reads the kernel's notifications, and returns whether a message is waiting. */
bool kernel_poll_socket(struct kernel_endpoint *kernel);
ssize_t kernel_recv(struct urds_endpoint *endpoint, struct urds_addr *from, void *data,
                    size_t room);
ssize_t kernel_borrow(struct urds_endpoint *endpoint, struct urds_addr *from, const void **data);

/* ---- wait.c ---- */

/* Adds the socket and the timer to the endpoint's loop. */
int kernel_watch_socket(struct kernel_endpoint *kernel);
/* Does all that is due without blocking. Returns whether a message is waiting. */
bool kernel_progress(struct kernel_endpoint *kernel);
int kernel_wait(struct urds_endpoint *endpoint, unsigned wanted, int64_t timeout_ns);
int kernel_arm(struct urds_endpoint *endpoint, unsigned wanted);

/* ---- peers.c ---- */

struct kernel_peer *kernel_find_peer(struct kernel_endpoint *kernel, const struct urds_addr *addr);
/* Adds the peer if it is new. Returns NULL if there is no room for it. */
struct kernel_peer *kernel_get_peer(struct kernel_endpoint *kernel, const struct urds_addr *addr);
void kernel_forget_peers(struct kernel_endpoint *kernel);

/* ---- links.c ---- */

void kernel_poll_links_within(struct kernel_endpoint *kernel, uint64_t delay);
void kernel_poll_links_if_due(struct kernel_endpoint *kernel, uint64_t now);
bool kernel_next_event(struct urds_endpoint *endpoint, struct urds_event *event);
int kernel_link(struct urds_endpoint *endpoint, const struct urds_addr *peer,
                struct urds_link_info *info);
int kernel_reset(struct urds_endpoint *endpoint, const struct urds_addr *peer);

/* ---- queues.c ---- */

/* Adds up this socket's messages to the peer (NULL: to any peer) in the kernel's queues. */
int kernel_count_queued(struct kernel_endpoint *kernel, const struct urds_addr *peer,
                        uint64_t *unsent, uint64_t *unacknowledged);
/* Waits up to linger_ms for all messages to the peer (NULL: to any peer) to be acknowledged, except
 * for that many of the newest. Returns whether they were. */
bool kernel_linger(struct kernel_endpoint *kernel, const struct urds_addr *peer, uint64_t newest);
/* Pings the host over the endpoint's own connection, behind everything that was sent on it. */
void kernel_send_ping(struct kernel_endpoint *kernel, struct urds_addr host);
int kernel_flush(struct urds_endpoint *endpoint, const struct urds_addr *peer, int64_t timeout_ns);
int kernel_cancel(struct urds_endpoint *endpoint, const struct urds_addr *peer);

/* ---- regions.c ---- */

void kernel_end_transfer(struct kernel_endpoint *kernel, const struct rds_rdma_notify *notice);
/* The socket must be closed already, which kills the keys. */
void kernel_free_regions(struct kernel_endpoint *kernel);
int kernel_region_register(struct urds_endpoint *endpoint, void *memory, size_t length,
                           unsigned flags, struct urds_region **region);
int kernel_region_release(struct urds_endpoint *endpoint, struct urds_region *region);
uint64_t kernel_region_cookie(struct urds_endpoint *endpoint, const struct urds_region *region);
int kernel_send_request(struct urds_endpoint *endpoint, const struct urds_request *request);
int kernel_next_notices(struct urds_endpoint *endpoint, struct urds_notice *notices,
                        unsigned count);
