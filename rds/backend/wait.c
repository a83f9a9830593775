#include "rds/backend/wait.h"

#include <errno.h>
#include <sched.h>

static int sleep_for(struct urds_endpoint *endpoint, uint64_t timeout)
{
    int result = loop_sleep(&endpoint->loop, timeout);

    if (endpoint->loop.control_ready)
        loop_run_control(&endpoint->loop);
    return result;
}

void backend_clear_wakeups(struct urds_endpoint *endpoint)
{
    sleep_for(endpoint, 0);
}

static int wait_until(struct waiter *waiter, uint64_t deadline)
{
    struct urds_endpoint *endpoint = waiter->endpoint;
    bool signalled = false;

    /* A signal handler may call urds_interrupt. Taking the interrupt first makes the two count as
     * one. */
    while (!backend_take_interrupt(endpoint) && !signalled) {
        waiter->wake_by = deadline;

        int result = waiter->check(waiter);

        if (result || monotonic_now() >= deadline)
            return result;
        if (endpoint->attr.wait_mode == URDS_WAIT_SPIN) {
            sched_yield();
            continue;
        }
        if (waiter->arm && (result = waiter->arm(waiter)))
            return result;
        signalled = sleep_for(endpoint, time_until(waiter->wake_by)) == -EINTR;
    }
    return -EINTR;
}

int backend_wait(struct waiter *waiter, int64_t timeout_ns)
{
    return wait_until(waiter, timeout_ns < 0 ? NEVER : monotonic_now() + (uint64_t)timeout_ns);
}

int backend_linger(struct waiter *waiter)
{
    struct urds_endpoint *endpoint = waiter->endpoint;
    uint64_t deadline = monotonic_now() + endpoint->attr.linger_ms * MILLISECOND;
    bool interrupted = false;
    int result;

    while ((result = wait_until(waiter, deadline)) == -EINTR)
        interrupted = true;
    if (interrupted)
        atomic_store(&endpoint->interrupted, true);
    return result;
}
