/* A native endpoint: the engine, its transports, and what drives them in real time. */
#pragma once

#include "rds/backend/backend.h"
#include "rds/backend/native/lock.h"
#include "rds/base/control_thread.h"
#include "rds/engine/engine.h"

struct native_endpoint {
    struct urds_endpoint base;
    struct biased_lock lock; /* protects the engine, the loop and the fields for waiting */
    struct engine engine;

    /* For waiting. */
    unsigned armed_for;   /* the conditions that must make urds_fd readable */
    bool ready_fd_raised; /* the loop's ready_fd has been raised since the last urds_arm */
    uint64_t spin_budget;
    uint32_t waits_without_spin;
    atomic_bool sleeping; /* the application is asleep inside the library */

    /* Only the control thread uses these. */
    struct control_task task;
    uint64_t claim_after; /* it takes over if a service request is still unanswered by then */
};

ALWAYS_INLINE struct native_endpoint *native_of(const struct urds_endpoint *endpoint)
{
    return (struct native_endpoint *)endpoint;
}

/* ---- service.c ---- */

/* Does the work that the fast path leaves out: timers, failed links and connection events. */
void native_service(struct native_endpoint *native);
/* Finishes taking the lock after lock_try_enter has failed, and answers any service request. */
void native_enter_slowly(struct native_endpoint *native);

/* An operation begins with this, and ends with native_leave. */
ALWAYS_INLINE struct native_endpoint *native_enter(struct urds_endpoint *endpoint)
{
    struct native_endpoint *native = native_of(endpoint);

    if (!lock_try_enter(&native->lock))
        native_enter_slowly(native);
    return native;
}

ALWAYS_INLINE void native_leave(struct native_endpoint *native)
{
    lock_leave(&native->lock);
}

/* ---- transports.c ---- */

/* Opens the transports that the attributes ask for, and picks a port if none was given. */
int transports_open(struct native_endpoint *native);
void transports_close(struct native_endpoint *native);
/* The engine's route operation. */
int transports_route(struct engine *engine, const struct urds_addr *to,
                     struct transport **transport);

/* ---- wait.c ---- */

/* Runs the endpoint once, on the control thread. Returns when it must be run next. */
uint64_t native_run_in_background(struct native_endpoint *native);

/* ---- change.c: two operations of struct backend_ops ---- */

void native_set(struct urds_endpoint *endpoint, enum urds_setting setting, uint32_t value);
void native_retire(struct urds_endpoint *endpoint);

/* ---- background.c ---- */

/* The run function of the endpoint's control task. */
int native_background_task(struct control_task *task, uint64_t now);

/* ---- The operations of struct backend_ops, in messages.c, wait.c, links.c and remote.c ---- */

int native_send(struct urds_endpoint *endpoint, const struct urds_addr *to, const void *data,
                size_t length, unsigned flags);
void native_send_held(struct urds_endpoint *endpoint);
int native_reserve(struct urds_endpoint *endpoint, const struct urds_addr *to, size_t length,
                   void **data);
int native_commit(struct urds_endpoint *endpoint, size_t length, unsigned flags);
uint64_t native_last_id(const struct urds_endpoint *endpoint);
int native_cancel(struct urds_endpoint *endpoint, const struct urds_addr *peer);
ssize_t native_recv(struct urds_endpoint *endpoint, struct urds_addr *from, void *data,
                    size_t room);
ssize_t native_borrow(struct urds_endpoint *endpoint, struct urds_addr *from, const void **data);
void native_release(struct urds_endpoint *endpoint);
uint64_t native_recv_cookie(const struct urds_endpoint *endpoint);

int native_wait(struct urds_endpoint *endpoint, unsigned wanted, int64_t timeout_ns);
int native_arm(struct urds_endpoint *endpoint, unsigned wanted);
int native_flush(struct urds_endpoint *endpoint, const struct urds_addr *peer, int64_t timeout_ns);
bool native_linger(struct urds_endpoint *endpoint);

int native_link_capacity(struct urds_endpoint *endpoint, uint64_t locked_limit);
bool native_serves(struct urds_endpoint *endpoint, enum urds_transport transport);
int native_reset(struct urds_endpoint *endpoint, const struct urds_addr *peer);
bool native_next_event(struct urds_endpoint *endpoint, struct urds_event *event);
void native_counters(struct urds_endpoint *endpoint, uint64_t values[URDS_COUNTERS]);
int native_link(struct urds_endpoint *endpoint, const struct urds_addr *peer,
                struct urds_link_info *info);

int native_region_register(struct urds_endpoint *endpoint, void *memory, size_t length,
                           unsigned flags, struct urds_region **region);
int native_region_release(struct urds_endpoint *endpoint, struct urds_region *region);
uint64_t native_region_cookie(struct urds_endpoint *endpoint, const struct urds_region *region);
int native_send_request(struct urds_endpoint *endpoint, const struct urds_request *request);
int native_next_notices(struct urds_endpoint *endpoint, struct urds_notice *notices,
                        unsigned count);
