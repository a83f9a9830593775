/* The wait loop of the af_rds and relayed back ends. The native one has its own, because it must
 * run the engine's timers and adapt how long it spins. */
#pragma once

#include "rds/backend/backend.h"

/* Something to wait for. A back end that needs more state embeds this in a larger struct. */
struct waiter {
    /* Makes what progress it can without blocking. Returns 0 to go on waiting, or else the result
     * of the wait. It may lower wake_by. */
    int (*check)(struct waiter *waiter);
    /* Called before each sleep, to ask for a wake-up and then check once more. It may be NULL, if
     * every change wakes the endpoint's loop without being asked to. */
    int (*arm)(struct waiter *waiter);
    struct urds_endpoint *endpoint;
    unsigned wanted;              /* for urds_wait: the conditions */
    const struct urds_addr *peer; /* for urds_flush: one peer, or NULL for all */
    uint64_t wake_by;             /* check again by this time, even if no descriptor is ready */
};

/* Returns what check gave, 0 at the timeout, or -EINTR. A negative timeout means no limit. */
int backend_wait(struct waiter *waiter, int64_t timeout_ns);
/* Waits for up to linger_ms, and cannot be interrupted. An interrupt is kept for the next wait. */
int backend_linger(struct waiter *waiter);
/* Handles the descriptors that are ready, so that only a later change makes poll_fd readable. */
void backend_clear_wakeups(struct urds_endpoint *endpoint);
