/* The contract between the public calls in rds/api and the three back ends.
 *
 *   native    runs our own reliability engine over the verbs, shm and tcp transports.
 *   af_rds    is a socket of this host's kernel RDS.
 *   relayed   reaches kernel RDS on other hosts through a gateway (URDS_OPEN_KERNEL_PEERS).
 *
 * A public call checks its arguments, refuses an endpoint that was inherited through a fork, and
 * then calls one operation of the endpoint's table. So an operation never sees a NULL pointer where
 * the manual allows none, an unknown flag, or a struct of another version's size. */
#pragma once

#include <stdatomic.h>
#include <urds_remote.h>

#include "rds/base/loop.h"

struct publisher;

/* Every pointer but NULL is above the first of these, and none is above the second. So a public
 * call can test for the fast path and for a NULL argument with one comparison. */
#define FAST_PATH_ON 0
#define FAST_PATH_OFF UINTPTR_MAX

/* What every endpoint has. A back end's own endpoint struct begins with this one. */
struct urds_endpoint {
    struct urds_addr local; /* a copy of attr.local; it is first so that urds_local needs no test */
    const struct backend_ops *ops;
    struct urds_attr attr; /* with the defaults filled in; device is valid only during open */
    struct loop loop;
    int poll_fd;                 /* what urds_fd returns */
    struct publisher *publisher; /* NULL unless the back end has called backend_publish */
    struct cds_list_head node;   /* in the process's list of endpoints */
    atomic_bool interrupted;     /* urds_interrupt was called, and no wait has reported it yet */
    bool inherited;              /* this process is a forked child of the one that opened it */
    uintptr_t fast_path;         /* FAST_PATH_ON for a native endpoint that is not inherited */
};

/* An operation does what the public call of the same name does, and fails through explain(). The
 * comments here give only the exceptions. */
struct backend_ops {
    size_t endpoint_size;
    uint32_t max_message;
    bool uses_control_thread;

    /* Gets a zeroed endpoint in which only ops, attr and loop are set. Sets poll_fd, and the port
     * if that was 0. If it fails, it leaves nothing for destroy to free. */
    int (*open)(struct urds_endpoint *endpoint);
    /* The first half of urds_close: waits up to linger_ms for acknowledgements. Returns whether all
     * the messages that were outstanding have been acknowledged. */
    bool (*linger)(struct urds_endpoint *endpoint);
    /* The second half: frees what open made. */
    void (*destroy)(struct urds_endpoint *endpoint);
    /* May be NULL, if somebody else does the listening. */
    bool (*serves)(struct urds_endpoint *endpoint, enum urds_transport transport);
    /* May be NULL, if the links are not the endpoint's own. */
    int (*link_capacity)(struct urds_endpoint *endpoint, uint64_t locked_limit);
    /* These two may be NULL for the same reason. The value is in range. */
    void (*set)(struct urds_endpoint *endpoint, enum urds_setting setting, uint32_t value);
    void (*retire)(struct urds_endpoint *endpoint);

    int (*send)(struct urds_endpoint *endpoint, const struct urds_addr *to, const void *data,
                size_t length, unsigned flags);
    /* Sends what URDS_MORE has held back. May be NULL, if the back end ignores that flag. */
    void (*send_held)(struct urds_endpoint *endpoint);
    int (*reserve)(struct urds_endpoint *endpoint, const struct urds_addr *to, size_t length,
                   void **data);
    int (*commit)(struct urds_endpoint *endpoint, size_t length, unsigned flags);
    uint64_t (*last_id)(const struct urds_endpoint *endpoint);
    /* Returns -ETIMEDOUT and -EHOSTUNREACH without a message, because the caller adds one. */
    int (*flush)(struct urds_endpoint *endpoint, const struct urds_addr *peer, int64_t timeout_ns);
    int (*cancel)(struct urds_endpoint *endpoint, const struct urds_addr *peer);
    int (*reset)(struct urds_endpoint *endpoint, const struct urds_addr *peer);

    ssize_t (*recv)(struct urds_endpoint *endpoint, struct urds_addr *from, void *data,
                    size_t room);
    ssize_t (*borrow)(struct urds_endpoint *endpoint, struct urds_addr *from, const void **data);
    /* May be NULL, if a borrowed message holds nothing up. */
    void (*release)(struct urds_endpoint *endpoint);
    uint64_t (*recv_cookie)(const struct urds_endpoint *endpoint);

    int (*wait)(struct urds_endpoint *endpoint, unsigned wanted, int64_t timeout_ns);
    int (*arm)(struct urds_endpoint *endpoint, unsigned wanted);

    /* Returns false if there is no event. */
    bool (*next_event)(struct urds_endpoint *endpoint, struct urds_event *event);
    void (*counters)(struct urds_endpoint *endpoint, uint64_t values[URDS_COUNTERS]);
    int (*link)(struct urds_endpoint *endpoint, const struct urds_addr *peer,
                struct urds_link_info *info);

    /* Each back end has its own struct behind a region, and checks that a region is its own. */
    int (*region_register)(struct urds_endpoint *endpoint, void *memory, size_t length,
                           unsigned flags, struct urds_region **region);
    int (*region_release)(struct urds_endpoint *endpoint, struct urds_region *region);
    uint64_t (*region_cookie)(struct urds_endpoint *endpoint, const struct urds_region *region);
    int (*send_request)(struct urds_endpoint *endpoint, const struct urds_request *request);
    int (*next_notices)(struct urds_endpoint *endpoint, struct urds_notice *notices,
                        unsigned count);
};

/* ---- lifetime.c ---- */

int backend_open(struct urds_endpoint **opened, const struct backend_ops *ops,
                 const struct urds_attr *attr);
void backend_destroy(struct urds_endpoint *endpoint);
/* Makes the endpoint visible to rds-info, with room for max_links links. Call it once the port is
 * known. */
void backend_publish(struct urds_endpoint *endpoint, uint32_t tos, uint32_t max_links);

/* ---- errors.c: failures that must read the same on every back end ---- */

COLD int backend_refuse_commit(size_t length);
COLD int backend_refuse_new_peer(const struct urds_addr *peer, uint32_t peer_count);
COLD int backend_refuse_link_capacity(void);
COLD int backend_refuse_foreign_region(void);
COLD int backend_refuse_busy_region(uint32_t users);

/* Returns true once for each urds_interrupt, or run of them. The first load is relaxed because it
 * only saves the cost of the exchange. */
static inline bool backend_take_interrupt(struct urds_endpoint *endpoint)
{
    return atomic_load_explicit(&endpoint->interrupted, memory_order_relaxed) &&
           atomic_exchange(&endpoint->interrupted, false);
}
