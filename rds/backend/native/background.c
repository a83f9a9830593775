/* What the control thread does for a native endpoint.
 *
 * Sends and receives never read the clock or look for connection events. When either is needed,
 * the control thread sets a service request in the endpoint's lock, and the application's next call
 * does the work. If no call comes in time, the control thread claims the lock and runs the endpoint
 * itself, until the application calls again. */
#include "rds/backend/native/endpoint.h"

/* How long a connection event waits for the application before the control thread handles it. */
#define CONTROL_EVENT_TIMEOUT (2 * MILLISECOND)
/* An application that sleeps inside the library runs its own timers, so it needs few requests. */
#define SLEEPER_INTERVAL (250 * MILLISECOND)

/* Returns whether the control thread has the endpoint. */
static bool run_if_claimed(struct native_endpoint *native, uint64_t now, bool may_claim)
{
    struct control_task *task = &native->task;

    pthread_mutex_lock(&native->lock.mutex);

    bool was_claimed = atomic_load(&native->lock.flags) & LOCK_CLAIMED;
    bool is_claimed = was_claimed || (may_claim && lock_claim(&native->lock));

    if (is_claimed && (!was_claimed || task->fd_ready || now >= task->next_run))
        task->next_run = native_run_in_background(native);
    pthread_mutex_unlock(&native->lock.mutex);
    return is_claimed;
}

static void request_service(struct native_endpoint *native, uint64_t now)
{
    struct control_task *task = &native->task;
    uint64_t interval = atomic_load(&native->sleeping) ? SLEEPER_INTERVAL : SWEEP_INTERVAL;

    atomic_fetch_or(&native->lock.flags, task->fd_ready ? LOCK_RUN_CONTROL : LOCK_RUN_TIMERS);
    task->next_run = native->claim_after =
        now + (task->fd_ready ? CONTROL_EVENT_TIMEOUT : interval);
}

int native_background_task(struct control_task *task, uint64_t now)
{
    struct native_endpoint *native = container_of(task, struct native_endpoint, task);
    const struct loop *loop = &native->base.loop;
    bool unanswered = atomic_load(&native->lock.flags) & LOCK_SERVICE_REQUESTS;

    if (run_if_claimed(native, now, unanswered && now >= native->claim_after)) {
        native->claim_after = 0;
        return loop->sleep_epoll;
    }
    if (!native->claim_after) /* the endpoint is new, or the application has just taken it back */
        task->next_run = native->claim_after = now + SWEEP_INTERVAL;
    else if (task->fd_ready || now >= task->next_run)
        request_service(native, now);
    /* The descriptor stays readable until the request is answered, so watching it would spin. */
    return atomic_load(&native->lock.flags) & LOCK_RUN_CONTROL ? -1 : loop->control_epoll;
}
