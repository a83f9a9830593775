/* Making progress in real time: spinning, sleeping, and the public calls that wait. */
#include <sched.h>

#include "rds/backend/native/gate.h"
#include "rds/base/error.h"
#include "rds/engine/events.h"
#include "rds/engine/peers.h"
#include "rds/engine/receive.h"
#include "rds/engine/session.h"
#include "rds/engine/transmit.h"

#define CONDITIONS (URDS_READABLE | URDS_WRITABLE | URDS_EVENT | URDS_NOTICE)
#define SPIN_LONGEST (50 * MICROSECOND)
#define SPIN_SHORTEST (2 * MICROSECOND)
#define SPIN_RETRY_WAITS 64U
#define POLLS_PER_CLOCK_READ 16
#define DRAIN_POLLS 8
#define GOODBYE_PATIENCE (100 * MILLISECOND) /* the least, however short the linger */

void endpoint_service(struct urds_endpoint *endpoint, bool with_control)
{
    struct engine *engine = &endpoint->engine;
    unsigned gate = atomic_fetch_and(&endpoint->gate, ~(unsigned)(GATE_NUDGE | GATE_CONTROL));
    uint64_t now = monotonic_now();

    with_control |= (gate & GATE_CONTROL) || endpoint->loop.control_ready;
    engine->now = now;
    /* A nudge always polls. The program's calls keep the control thread out, and may be ones that
     * never poll, so nothing else would hear a probe. */
    if (!with_control && !(gate & GATE_NUDGE) && now < engine_deadline(engine))
        return;
    engine->wall_offset = clock_read(CLOCK_REALTIME) - now;
    engine_settle(engine, now);
    /* A handler may leave its transport with work for a tick. */
    if (with_control && loop_run_control(&endpoint->loop))
        engine_wake_at(engine, engine->swept_at + SWEEP_INTERVAL);
    engine_run(engine);
}

/* A condition makes what progress it can without waiting, and gives nonzero once it holds. */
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

static int check_alone(struct engine *engine, const struct condition *condition)
{
    (void)condition;
    receive_drain(engine, DRAIN_POLLS);
    return !engine->peer_count;
}

/* Relaxed: these loads only decide whether to look, and endpoint_service orders the rest. */
static bool is_wanted_elsewhere(struct urds_endpoint *endpoint)
{
    return (atomic_load_explicit(&endpoint->gate, memory_order_relaxed) &
            (GATE_NUDGE | GATE_CONTROL)) ||
           endpoint->loop.control_ready;
}

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static int poll_briefly(struct urds_endpoint *endpoint, const struct condition *condition)
{
    for (int i = 0; i < POLLS_PER_CLOCK_READ; i++) {
        int result = condition->check(&endpoint->engine, condition);

        if (result)
            return result;
        relax();
    }
    return 0;
}

/* Spinning wastes a CPU that the peer or Soft-RoCE may need, so a spin that fails halves the
 * next. Once there is none left, one wait in a while tries again. */
static uint64_t spin_allowance(struct urds_endpoint *endpoint)
{
    if (endpoint->wait_mode != URDS_WAIT_AUTO)
        return endpoint->wait_mode == URDS_WAIT_SPIN ? SPIN_LONGEST : 0;
    if (endpoint->spin_budget >= SPIN_SHORTEST)
        return endpoint->spin_budget;
    return endpoint->waits_without_spin++ % SPIN_RETRY_WAITS ? 0 : SPIN_LONGEST;
}

static int spin(struct urds_endpoint *endpoint, const struct condition *condition,
                uint64_t deadline)
{
    uint64_t allowance = spin_allowance(endpoint);
    uint64_t until = min_u64(endpoint->engine.now + allowance, deadline);

    if (!allowance)
        return 0;
    do {
        int result = poll_briefly(endpoint, condition);

        if (result) {
            endpoint->spin_budget = SPIN_LONGEST;
            return result;
        }
    } while (!is_wanted_elsewhere(endpoint) && monotonic_now() < until);
    endpoint->spin_budget /= 2;
    return 0;
}

/* Arming covers only later frames, hence the second check before the sleep. */
static int sleep_once(struct urds_endpoint *endpoint, const struct condition *condition,
                      uint64_t deadline)
{
    struct engine *engine = &endpoint->engine;

    engine_arm(engine);

    int result = condition->check(engine, condition);

    if (result || !engine->drained)
        return result;

    uint64_t until = min_u64(deadline, engine_deadline(engine));

    atomic_store_explicit(&endpoint->sleeping, true, memory_order_relaxed); /* only a hint */
    result = loop_sleep(&endpoint->loop, time_until(until));
    atomic_store_explicit(&endpoint->sleeping, false, memory_order_relaxed);
    return result ? result : condition->check(engine, condition);
}

static bool take_interrupt(struct urds_endpoint *endpoint)
{
    return atomic_load_explicit(&endpoint->interrupted, memory_order_relaxed) &&
           atomic_exchange(&endpoint->interrupted, false);
}

/* Returns what the condition gave, 0 at the timeout, or -EINTR. */
static int await(struct urds_endpoint *endpoint, const struct condition *condition,
                 int64_t timeout_ns)
{
    struct engine *engine = &endpoint->engine;
    int result = take_interrupt(endpoint) ? -EINTR : condition->check(engine, condition);

    if (result)
        return result;
    engine->now = monotonic_now();

    uint64_t deadline = timeout_ns < 0 ? NEVER : engine->now + (uint64_t)timeout_ns;

    for (bool first = true;; first = false) {
        if (is_wanted_elsewhere(endpoint) || engine->now >= engine_deadline(engine)) {
            endpoint_service(endpoint, false);
            result = condition->check(engine, condition);
        }
        if (result || engine->now >= deadline)
            return result;
        if (endpoint->wait_mode == URDS_WAIT_SPIN && !first)
            sched_yield(); /* whoever shares this CPU may be what we are waiting for */
        if (endpoint->wait_mode == URDS_WAIT_SPIN || first)
            result = spin(endpoint, condition, deadline);
        if (endpoint->wait_mode != URDS_WAIT_SPIN && !result)
            result = sleep_once(endpoint, condition, deadline);
        if (result == -EINTR)
            take_interrupt(endpoint);
        if (result)
            return result;
        if (take_interrupt(endpoint))
            return -EINTR;
        engine->now = monotonic_now();
    }
}

/* URDS_WRITABLE is an edge, which ends when the program has been told. */
static int tell(struct engine *engine, int result)
{
    if (result > 0 && (result & (int)URDS_WRITABLE))
        engine->writable = false;
    return result;
}

static COLD int refuse_conditions(unsigned wanted)
{
    return explain(-EINVAL,
                   "cannot wait for %#x; combine URDS_READABLE, URDS_WRITABLE, URDS_EVENT and "
                   "URDS_NOTICE",
                   wanted);
}

int urds_wait(struct urds_endpoint *endpoint, unsigned wanted, int64_t timeout_ns)
{
    if (unlikely(wanted & ~CONDITIONS))
        return refuse_conditions(wanted);

    const struct condition condition = {.check = check_wanted, .wanted = wanted};
    int result = gate_enter(endpoint);

    if (likely(!result))
        result = tell(&endpoint->engine, await(endpoint, &condition, timeout_ns));
    else if (result == GATE_DIVERT)
        result = DIVERT(endpoint, wait, wanted, timeout_ns);
    gate_leave(endpoint);
    return result;
}

static bool is_inherited(const struct urds_endpoint *endpoint)
{
    return endpoint->backend.ops ? backend_is_inherited(&endpoint->backend)
                                 : (atomic_load(&endpoint->gate) & GATE_FORKED) != 0;
}

void urds_interrupt(struct urds_endpoint *endpoint)
{
    int saved = errno;

    atomic_store(&endpoint->interrupted, true);
    if (endpoint->backend.ops && !is_inherited(endpoint))
        DIVERT(endpoint, interrupt);
    else if (!is_inherited(endpoint))
        eventfd_raise(endpoint->loop.wakeup_fd);
    errno = saved;
}

static int await_acks(struct urds_endpoint *endpoint, const struct urds_addr *key,
                      int64_t timeout_ns)
{
    const struct condition condition = {.check = check_flushed, .peer = key};
    struct peer *peer;

    cds_list_for_each_entry(peer, &endpoint->engine.peers, all) {
        if (peer_has_unacked(peer) && (!key || addr_equal(key, &peer->addr)))
            transmit_ask_for_ack(peer);
    }
    return await(endpoint, &condition, timeout_ns);
}

static COLD int explain_flush(int code, const char *what, const struct urds_addr *peer)
{
    char name[URDS_ADDR_TEXT];

    return explain(code, "messages to %s %s; see the endpoint's events or `rds-info --history`",
                   peer ? urds_addr_text(peer, name) : "some peer", what);
}

int urds_flush(struct urds_endpoint *endpoint, const struct urds_addr *peer, int64_t timeout_ns)
{
    struct urds_addr key;
    int result = gate_enter(endpoint);

    if (result)
        return result < 0 ? result : DIVERT(endpoint, flush, peer, timeout_ns);
    if (peer) {
        key = peer_key(&endpoint->engine, peer);
        peer = &key;
    }
    result = await_acks(endpoint, peer, timeout_ns);
    if (!result)
        result = explain_flush(-ETIMEDOUT, "were not acknowledged in time", peer);
    else if (result > 0 && events_take_undelivered(&endpoint->engine, peer))
        result = explain_flush(-EHOSTUNREACH, "could not be delivered", peer);
    gate_leave(endpoint);
    return result < 0 ? result : 0;
}

int endpoint_wind_down(struct urds_endpoint *endpoint)
{
    struct engine *engine = &endpoint->engine;
    uint64_t undeliverable = engine->counters[URDS_SEND_UNDELIVERABLE];
    uint64_t deadline = monotonic_now() + endpoint->linger;

    receive_release_borrowed(engine);
    while (await_acks(endpoint, NULL, (int64_t)time_until(deadline)) == -EINTR)
        continue;
    engine_settle(engine, monotonic_now());
    session_close_all(engine);
    deadline =
        engine->now + (endpoint->linger > GOODBYE_PATIENCE ? endpoint->linger : GOODBYE_PATIENCE);
    while (await(endpoint, &(struct condition){.check = check_alone},
                 (int64_t)time_until(deadline)) == -EINTR)
        continue;
    if (engine->counters[URDS_SEND_UNDELIVERABLE] != undeliverable)
        return explain_flush(-ETIMEDOUT, "were not acknowledged before the close", NULL);
    return 0;
}

int urds_fd(const struct urds_endpoint *endpoint)
{
    if (is_inherited(endpoint))
        return gate_refuse_child();
    return endpoint->backend.ops ? DIVERT(endpoint, fd) : endpoint->loop.program_epoll;
}

static int arm_for_program(struct urds_endpoint *endpoint, unsigned wanted)
{
    const struct condition condition = {.check = check_wanted, .wanted = wanted};
    struct engine *engine = &endpoint->engine;
    int result = loop_expose(&endpoint->loop);

    if (endpoint->announced)
        eventfd_clear(endpoint->loop.ready_fd);
    endpoint->announced = false;
    endpoint->armed_for = 0;
    if (result || (result = check_wanted(engine, &condition)))
        return result;
    loop_sleep(&endpoint->loop, 0);
    endpoint_service(endpoint, false);
    engine_arm(engine);
    result = check_wanted(engine, &condition);
    if (!result && !engine->drained) {
        endpoint->announced = true;
        eventfd_raise(endpoint->loop.ready_fd);
    }
    endpoint->armed_for = result ? 0 : wanted;
    return result;
}

int urds_arm(struct urds_endpoint *endpoint, unsigned wanted)
{
    if (unlikely(wanted & ~CONDITIONS))
        return refuse_conditions(wanted);

    int result = gate_enter(endpoint);

    if (!result)
        result = tell(&endpoint->engine, arm_for_program(endpoint, wanted));
    else if (result == GATE_DIVERT)
        result = DIVERT(endpoint, arm, wanted);
    gate_leave(endpoint);
    return result;
}

uint64_t endpoint_stand_in(struct urds_endpoint *endpoint)
{
    struct engine *engine = &endpoint->engine;

    loop_sleep(&endpoint->loop, 0);
    endpoint_service(endpoint, false);
    receive_drain(engine, DRAIN_POLLS);
    engine_arm(engine);
    receive_drain(engine, DRAIN_POLLS);
    if (!endpoint->announced &&
        ready_mask(engine, endpoint->armed_for, engine->receive_queue.count)) {
        endpoint->announced = true;
        eventfd_raise(endpoint->loop.ready_fd);
    }
    return engine->drained ? engine_deadline(engine) : engine->now;
}
