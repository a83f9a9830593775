/* The program's calls never read the clock or look for connection events. The control thread sets
 * a flag in the gate when either is needed, and the next call sees to it. If no call comes, the
 * program is elsewhere, and the control thread claims the endpoint and runs it until one does. */
#include "rds/backend/native/supervise.h"

#include "rds/backend/native/gate.h"

#define CONTROL_PATIENCE (2 * MILLISECOND)
/* A program asleep in the library runs its own timers, so it needs few looks. */
#define SLEEPER_INTERVAL (250 * MILLISECOND)

static bool stand_in(struct urds_endpoint *endpoint, uint64_t now, bool may_claim)
{
    struct supervision *notes = &endpoint->supervision;

    pthread_mutex_lock(&endpoint->custody);

    bool had = atomic_load(&endpoint->gate) & GATE_CLAIMED;
    bool has = had || (may_claim && gate_claim(endpoint));

    if (has && (!had || notes->task.fd_ready || now >= notes->task.next_run))
        notes->task.next_run = endpoint_stand_in(endpoint);
    pthread_mutex_unlock(&endpoint->custody);
    return has;
}

static void nudge(struct urds_endpoint *endpoint, uint64_t now)
{
    struct supervision *notes = &endpoint->supervision;
    uint64_t interval = atomic_load(&endpoint->sleeping) ? SLEEPER_INTERVAL : SWEEP_INTERVAL;

    atomic_fetch_or(&endpoint->gate, notes->task.fd_ready ? GATE_CONTROL : GATE_NUDGE);
    notes->task.next_run = notes->claim_after =
        now + (notes->task.fd_ready ? CONTROL_PATIENCE : interval);
}

int supervise(struct control_task *task, uint64_t now)
{
    struct urds_endpoint *endpoint = container_of(task, struct urds_endpoint, supervision.task);
    struct supervision *notes = &endpoint->supervision;
    bool unanswered = atomic_load(&endpoint->gate) & (GATE_NUDGE | GATE_CONTROL);

    if (stand_in(endpoint, now, unanswered && now >= notes->claim_after)) {
        notes->claim_after = 0;
        return endpoint->loop.sleep_epoll;
    }
    if (!notes->claim_after) { /* the program is new, or has just come back */
        notes->task.next_run = notes->claim_after = now + SWEEP_INTERVAL;
    } else if (notes->task.fd_ready || now >= notes->task.next_run) {
        nudge(endpoint, now);
    }
    return atomic_load(&endpoint->gate) & GATE_CONTROL ? -1 : endpoint->loop.control_epoll;
}
