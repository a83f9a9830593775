/* Waiting on a native endpoint: spinning, sleeping, flushing, and the descriptor for poll loops. */
#include <sched.h>

#include "rds/backend/native/endpoint.h"
#include "rds/engine/events.h"
#include "rds/engine/peers.h"
#include "rds/engine/receive.h"
#include "rds/engine/session.h"
#include "rds/engine/transmit.h"

#define SPIN_LONGEST (50 * MICROSECOND)
#define SPIN_SHORTEST (2 * MICROSECOND)
#define SPIN_RETRY_WAITS 64U
#define POLLS_PER_CLOCK_READ 16
#define DRAIN_POLLS 8
#define MIN_GOODBYE_TIMEOUT (100 * MILLISECOND) /* applies even if linger_ms is shorter */

/* Something to wait for. check makes what progress it can without blocking, and returns nonzero
 * once the condition holds. */
struct condition {
    int (*check)(struct engine *engine, const struct condition *condition);
    unsigned wanted;
    const struct urds_addr *peer;
};

static int ready_mask(struct engine *engine, unsigned wanted, bool readable)
{
    return (int)(wanted & ((readable ? URDS_READABLE : 0) | (engine->writable ? URDS_WRITABLE : 0) |
                           (events_waiting(engine) ? URDS_EVENT : 0) |
                           (cds_list_empty(&engine->notices) ? 0 : URDS_NOTICE)));
}

static int check_wanted(struct engine *engine, const struct condition *condition)
{
    if (condition->wanted & URDS_READABLE) {
        bool readable = receive_peek(engine);

        return ready_mask(engine, condition->wanted, readable);
    }
    receive_drain(engine, DRAIN_POLLS);
    return ready_mask(engine, condition->wanted, false);
}

static int check_flushed(struct engine *engine, const struct condition *condition)
{
    const struct peer *peer;

    receive_drain(engine, DRAIN_POLLS);
    if (condition->peer) {
        peer = peer_find(engine, condition->peer);
        return !peer || !peer_has_unacked(peer);
    }
    cds_list_for_each_entry(peer, &engine->peers, all) {
        if (peer_has_unacked(peer))
            return 0;
    }
    return 1;
}

static int check_no_peers(struct engine *engine, const struct condition *condition)
{
    (void)condition;
    receive_drain(engine, DRAIN_POLLS);
    return !engine->peer_count;
}

/* The load is relaxed because it only decides whether to call native_service, which orders the
 * rest. */
static bool needs_service(struct native_endpoint *native)
{
    return (atomic_load_explicit(&native->lock.flags, memory_order_relaxed) &
            LOCK_SERVICE_REQUESTS) ||
           native->base.loop.control_ready;
}

/* There is no pause instruction between polls. On a real processor one did not shorten the round
 * trip, and under QEMU it made some runs three times as slow. */
static int poll_briefly(struct native_endpoint *native, const struct condition *condition)
{
    for (int i = 0; i < POLLS_PER_CLOCK_READ; i++) {
        int result = condition->check(&native->engine, condition);

        if (result)
            return result;
    }
    return 0;
}

/* Spinning wastes a CPU that the peer or Soft-RoCE may need, so a spin that finds nothing halves
 * the budget for the next. Once the budget is used up, an occasional wait tries spinning again. */
static uint64_t spin_allowance(struct native_endpoint *native)
{
    if (native->base.attr.wait_mode != URDS_WAIT_AUTO)
        return native->base.attr.wait_mode == URDS_WAIT_SPIN ? SPIN_LONGEST : 0;
    if (native->spin_budget >= SPIN_SHORTEST)
        return native->spin_budget;
    return native->waits_without_spin++ % SPIN_RETRY_WAITS ? 0 : SPIN_LONGEST;
}

static int spin(struct native_endpoint *native, const struct condition *condition,
                uint64_t deadline)
{
    uint64_t allowance = spin_allowance(native);
    uint64_t until = min_u64(native->engine.now + allowance, deadline);

    if (!allowance)
        return 0;
    do {
        int result = poll_briefly(native, condition);

        if (result) {
            native->spin_budget = SPIN_LONGEST;
            return result;
        }
    } while (!needs_service(native) && monotonic_now() < until);
    native->spin_budget /= 2;
    return 0;
}

/* Arming only announces frames that arrive after it, so the condition is checked again before the
 * sleep. */
static int sleep_once(struct native_endpoint *native, const struct condition *condition,
                      uint64_t deadline)
{
    struct engine *engine = &native->engine;

    engine_arm(engine);

    int result = condition->check(engine, condition);

    if (result || !engine->drained)
        return result;

    uint64_t until = min_u64(deadline, engine_deadline(engine));

    atomic_store_explicit(&native->sleeping, true, memory_order_relaxed); /* only a hint */
    result = loop_sleep(&native->base.loop, time_until(until));
    atomic_store_explicit(&native->sleeping, false, memory_order_relaxed);
    return result ? result : condition->check(engine, condition);
}

/* Returns what the condition gave, 0 at the timeout, or -EINTR. */
static int await(struct native_endpoint *native, const struct condition *condition,
                 int64_t timeout_ns)
{
    struct engine *engine = &native->engine;
    int result =
        backend_take_interrupt(&native->base) ? -EINTR : condition->check(engine, condition);

    if (result)
        return result;
    engine->now = monotonic_now();

    uint64_t deadline = timeout_ns < 0 ? NEVER : engine->now + (uint64_t)timeout_ns;

    for (bool first = true;; first = false) {
        if (needs_service(native) || engine->now >= engine_deadline(engine)) {
            native_service(native);
            result = condition->check(engine, condition);
        }
        if (result || engine->now >= deadline)
            return result;
        if (native->base.attr.wait_mode == URDS_WAIT_SPIN && !first)
            sched_yield(); /* whoever shares this CPU may be what we are waiting for */
        if (native->base.attr.wait_mode == URDS_WAIT_SPIN || first)
            result = spin(native, condition, deadline);
        if (native->base.attr.wait_mode != URDS_WAIT_SPIN && !result)
            result = sleep_once(native, condition, deadline);
        if (result == -EINTR)
            backend_take_interrupt(&native->base);
        if (result)
            return result;
        if (backend_take_interrupt(&native->base))
            return -EINTR;
        engine->now = monotonic_now();
    }
}

/* URDS_WRITABLE is edge-triggered: it is cleared once the application has been told. */
static int clear_reported_writable(struct engine *engine, int result)
{
    if (result > 0 && (result & (int)URDS_WRITABLE))
        engine->writable = false;
    return result;
}

int native_wait(struct urds_endpoint *endpoint, unsigned wanted, int64_t timeout_ns)
{
    const struct condition condition = {.check = check_wanted, .wanted = wanted};
    struct native_endpoint *native = native_enter(endpoint);
    int result = clear_reported_writable(&native->engine, await(native, &condition, timeout_ns));

    native_leave(native);
    return result;
}

static int await_acks(struct native_endpoint *native, const struct urds_addr *key,
                      int64_t timeout_ns)
{
    const struct condition condition = {.check = check_flushed, .peer = key};
    struct peer *peer;

    cds_list_for_each_entry(peer, &native->engine.peers, all) {
        if (peer_has_unacked(peer) && (!key || addr_equal(key, &peer->addr)))
            transmit_ask_for_ack(peer);
    }
    return await(native, &condition, timeout_ns);
}

int native_flush(struct urds_endpoint *endpoint, const struct urds_addr *peer, int64_t timeout_ns)
{
    struct native_endpoint *native = native_enter(endpoint);
    struct urds_addr key;

    if (peer) {
        key = peer_key(&native->engine, peer);
        peer = &key;
    }

    int result = await_acks(native, peer, timeout_ns);

    if (!result)
        result = -ETIMEDOUT;
    else if (result > 0)
        result = events_take_undelivered(&native->engine, peer) ? -EHOSTUNREACH : 0;
    native_leave(native);
    return result;
}

/* Waits for acknowledgements, and then for each peer to answer our goodbye. It keeps the lock, so
 * that the control thread stays out until the endpoint is destroyed. */
bool native_linger(struct urds_endpoint *endpoint)
{
    struct native_endpoint *native = native_enter(endpoint);
    struct engine *engine = &native->engine;
    uint64_t undeliverable = engine->counters[URDS_SEND_UNDELIVERABLE];
    uint64_t linger = endpoint->attr.linger_ms * MILLISECOND;
    uint64_t deadline = monotonic_now() + linger;

    receive_release_borrowed(engine);
    while (await_acks(native, NULL, (int64_t)time_until(deadline)) == -EINTR)
        continue;
    engine_settle(engine, monotonic_now());
    session_close_all(engine);
    deadline = engine->now + max_u64(linger, MIN_GOODBYE_TIMEOUT);
    while (await(native, &(struct condition){.check = check_no_peers},
                 (int64_t)time_until(deadline)) == -EINTR)
        continue;
    return engine->counters[URDS_SEND_UNDELIVERABLE] == undeliverable;
}

static void raise_ready_fd(struct native_endpoint *native)
{
    native->ready_fd_raised = true;
    eventfd_raise(native->base.loop.ready_fd);
}

static int arm_poll_fd(struct native_endpoint *native, unsigned wanted)
{
    const struct condition condition = {.check = check_wanted, .wanted = wanted};
    struct engine *engine = &native->engine;
    int result = loop_expose(&native->base.loop);

    if (native->ready_fd_raised)
        eventfd_clear(native->base.loop.ready_fd);
    native->ready_fd_raised = false;
    native->armed_for = 0;
    if (result || (result = check_wanted(engine, &condition)))
        return result;
    loop_sleep(&native->base.loop, 0);
    native_service(native);
    engine_arm(engine);
    result = check_wanted(engine, &condition);
    if (!result && !engine->drained)
        raise_ready_fd(native);
    native->armed_for = result ? 0 : wanted;
    return result;
}

int native_arm(struct urds_endpoint *endpoint, unsigned wanted)
{
    struct native_endpoint *native = native_enter(endpoint);
    int result = clear_reported_writable(&native->engine, arm_poll_fd(native, wanted));

    native_leave(native);
    return result;
}

uint64_t native_run_in_background(struct native_endpoint *native)
{
    struct engine *engine = &native->engine;

    loop_sleep(&native->base.loop, 0);
    native_service(native);
    receive_drain(engine, DRAIN_POLLS);
    engine_arm(engine);
    receive_drain(engine, DRAIN_POLLS);
    if (!native->ready_fd_raised &&
        ready_mask(engine, native->armed_for, engine->receive_queue.count))
        raise_ready_fd(native);
    return engine->drained ? engine_deadline(engine) : engine->now;
}
