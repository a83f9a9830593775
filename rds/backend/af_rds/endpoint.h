/* The inside of a kernel endpoint. A function that takes it as `void *state` is an operation of
 * the backend as it stands. */
#pragma once

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <urcu/list.h>
#include <urds_remote.h>

#include "rds/backend/af_rds/socket.h"
#include "rds/base/clock.h"
#include "rds/base/error.h"
#include "rds/base/kernel_rds.h"

#define KERNEL_TCP_PORT 16385
#define KERNEL_EVENTS 64

/* Why the kernel refused a send, and so what to wait for. */
enum kernel_obstacle {
    OBSTACLE_NONE,
    OBSTACLE_FULL,      /* the socket's send buffer: until it is writable */
    OBSTACLE_CONGESTED, /* the peer's port: until a congestion update names it */
    OBSTACLE_UNREADY, /* a link or a key for remote memory: nothing tells, so until the next look */
};

struct kernel_peer {
    struct urds_link_info link; /* link.peer is the key */
    struct cds_list_head node, blocked;
    enum kernel_obstacle obstacle;
    bool refused; /* the program got -EAGAIN */
    void *held;   /* a committed message that the kernel has yet to take */
    size_t held_length;
    uint64_t down_since;
};

struct kernel_endpoint {
    struct urds_attr attr;
    struct urds_path path;
    enum kernel_carrier carrier;
    struct kernel_socket socket;
    struct kernel_socket prompter; /* opened when first needed */
    struct kernel_table table;
    struct cds_list_head in_process;
    uint64_t counters[URDS_COUNTERS];

    /* The epoll descriptor watches the socket and the other two, all edge-triggered. */
    int epoll, timer, wakeup;
    bool watches_room;
    uint64_t timer_at;
    atomic_bool interrupted;

    void *peer_tree;
    struct cds_list_head peers, blocked;
    uint32_t peer_count;
    bool writable;
    uint32_t send_limit;
    uint64_t last_id;
    uint8_t *outgoing;
    struct kernel_peer *reserved_for;
    size_t reserved_length;

    /* A message that is lent, or that was too large for the room given. */
    uint8_t *incoming;
    struct kernel_arrival {
        struct urds_addr from;
        size_t length;
        uint64_t cookie;
    } arrival;
    bool has_arrival;
    uint64_t received_cookie;

    uint64_t next_look;
    struct urds_event events[KERNEL_EVENTS];
    uint64_t events_made, events_read;

    void *key_tree;
    struct cds_list_head regions, errands, ended;
    uint32_t errand_count;
};

/* What goes with a message, for the kernel. */
struct kernel_enclosure {
    int type; /* RDS_CMSG_* */
    const void *data;
    size_t length;
};

/* ---- send.c ---- */

/* Finds or adds the peer, if a message of this length can go to it now. */
int kernel_admit(struct kernel_endpoint *kernel, const struct urds_addr *to, size_t length,
                 struct kernel_peer **peer);
/* enclosure may be NULL. */
int kernel_transmit(struct kernel_endpoint *kernel, struct kernel_peer *peer, const void *data,
                    size_t length, const struct kernel_enclosure *enclosure);
/* Gives -EAGAIN, and URDS_WRITABLE once the obstacle is gone. */
int kernel_refuse(struct kernel_endpoint *kernel, struct kernel_peer *peer,
                  enum kernel_obstacle obstacle);
int kernel_send(void *state, const struct urds_addr *to, const void *data, size_t length);
int kernel_reserve(void *state, const struct urds_addr *to, size_t length, void **data);
int kernel_commit(void *state, size_t length);
/* The obstacle is gone for the ports in a mask of RDS_CONG_MONITOR_MASK. */
void kernel_unblock(struct kernel_endpoint *kernel, enum kernel_obstacle obstacle, uint64_t ports);
/* Whether a peer still waits for room in the send buffer. */
bool kernel_check_room(struct kernel_endpoint *kernel);

/* ---- receive.c ---- */

/* Takes the kernel's notices, and returns whether a message is waiting. */
bool kernel_collect(struct kernel_endpoint *kernel);
ssize_t kernel_recv(void *state, struct urds_addr *from, void *data, size_t room);
ssize_t kernel_borrow(void *state, struct urds_addr *from, const void **data);

/* ---- wait.c ---- */

int kernel_open_waiting(struct kernel_endpoint *kernel);
int kernel_wait(void *state, unsigned wanted, int64_t timeout_ns);
int kernel_arm(void *state, unsigned wanted);

/* ---- peers.c ---- */

int kernel_check_peer(const struct kernel_endpoint *kernel, const struct urds_addr *addr);
struct kernel_peer *kernel_find_peer(struct kernel_endpoint *kernel, const struct urds_addr *addr);
/* NULL if there is no room for another. */
struct kernel_peer *kernel_meet_peer(struct kernel_endpoint *kernel, const struct urds_addr *addr);
void kernel_forget_peers(struct kernel_endpoint *kernel);

/* ---- links.c ---- */

/* Asks for a look at the links within this long. */
void kernel_look_within(struct kernel_endpoint *kernel, uint64_t delay);
void kernel_look_if_due(struct kernel_endpoint *kernel, uint64_t now);
int kernel_next_event(void *state, struct urds_event *event);
int kernel_link(void *state, const struct urds_addr *peer, struct urds_link_info *info);
int kernel_reset(void *state, const struct urds_addr *peer);

#define KERNEL_LOOK_INTERVAL (100 * MILLISECOND)

/* ---- queues.c ---- */

/* Adds this socket's messages to the peer (NULL: to any) that are in the kernel's queues. */
int kernel_count_queued(struct kernel_endpoint *kernel, const struct urds_addr *peer,
                        uint64_t *unsent, uint64_t *unacknowledged);
int kernel_flush(void *state, const struct urds_addr *peer, int64_t timeout_ns);
/* Waits up to linger_ms, until no more than that many of the newest messages are unacknowledged. */
int kernel_linger(struct kernel_endpoint *kernel, const struct urds_addr *peer, uint64_t newest);
/* Pings the host over the endpoint's own connection, behind all that was sent. */
void kernel_prompt(struct kernel_endpoint *kernel, struct urds_addr host);
int kernel_cancel(void *state, const struct urds_addr *peer);

/* ---- regions.c ---- */

int kernel_register(void *state, void *memory, size_t length, unsigned flags,
                    struct urds_region **region);
int kernel_release(void *state, struct urds_region *region);
uint64_t kernel_region_cookie(void *state, const struct urds_region *region);
int kernel_request(void *state, const struct urds_request *request);
void kernel_end_transfer(struct kernel_endpoint *kernel, const struct rds_rdma_notify *notice);
int kernel_next_notices(void *state, struct urds_notice *notices, unsigned count);
/* The socket is closed already. */
void kernel_free_regions(struct kernel_endpoint *kernel);
