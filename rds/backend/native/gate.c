#include "rds/backend/native/gate.h"

#include <errno.h>

#include "rds/base/barrier.h"
#include "rds/base/control_thread.h"
#include "rds/base/error.h"

void gate_init(struct urds_endpoint *endpoint)
{
    atomic_init(&endpoint->gate,
                membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) ? 0U : GATE_FENCED);
    pthread_mutex_init(&endpoint->custody, NULL);
}

bool gate_claim(struct urds_endpoint *endpoint)
{
    if (atomic_load(&endpoint->inside))
        return false;

    unsigned gate = atomic_fetch_or(&endpoint->gate, GATE_CLAIMED);

    if (((gate & GATE_FENCED) || membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) &&
        !atomic_load(&endpoint->inside))
        return true;
    atomic_fetch_and(&endpoint->gate, ~(unsigned)GATE_CLAIMED);
    return false;
}

static void end_claim(struct urds_endpoint *endpoint)
{
    pthread_mutex_lock(&endpoint->custody);
    atomic_fetch_and(&endpoint->gate, ~(unsigned)GATE_CLAIMED);
    pthread_mutex_unlock(&endpoint->custody);
    control_thread_wake();
}

int gate_refuse_child(void)
{
    return explain(-EBADF, "this endpoint belongs to the parent process; open one after the fork");
}

int gate_pass(struct urds_endpoint *endpoint)
{
    /* Sequentially consistent, this store and load exclude a claim even without membarrier. */
    atomic_store(&endpoint->inside, true);

    unsigned gate = atomic_load(&endpoint->gate);

    if (gate & GATE_BACKEND)
        return backend_is_inherited(&endpoint->backend) ? gate_refuse_child() : GATE_DIVERT;
    if (gate & GATE_FORKED)
        return gate_refuse_child();
    if (gate & GATE_CLAIMED)
        end_claim(endpoint);
    if (gate & (GATE_NUDGE | GATE_CONTROL))
        endpoint_service(endpoint, false);
    return 0;
}
