/* Who may touch an endpoint: the program, or the control thread while the program is elsewhere.
 *
 * This is Dekker's exclusion with all of its cost on one side. The program stores `inside` and
 * then loads `gate`. The control thread sets GATE_CLAIMED and then loads `inside`. If both loads
 * could pass their stores, both would enter. The control thread prevents that for the two of them
 * with membarrier(2), which acts as a full fence on every running thread of the process. So the
 * program needs only to keep the compiler from swapping its store and load. */
#pragma once

#include "rds/backend/native/endpoint.h"

enum gate_flag {
    GATE_NUDGE = 1,   /* run the timers; if nobody does, the control thread will claim */
    GATE_CONTROL = 2, /* a WATCH_CONTROL descriptor is ready */
    GATE_CLAIMED = 4, /* the control thread has the endpoint */
    GATE_FENCED = 8,  /* the kernel refused membarrier, so the program fences for itself */
    GATE_FORKED = 16,
    GATE_BACKEND = 32, /* never lifted */
};

#define GATE_DIVERT 1 /* from gate_enter: the call is the backend's */

/* True if the gate is clear. Otherwise gate_pass must follow. */
ALWAYS_INLINE bool gate_try_enter(struct urds_endpoint *endpoint)
{
    atomic_store_explicit(&endpoint->inside, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    /* Acquire keeps our use of the endpoint after this load. What the control thread wrote under
     * a claim reaches us through the custody mutex, since only we end a claim that was used. */
    return likely(!atomic_load_explicit(&endpoint->gate, memory_order_acquire));
}

/* Does what the gate asks. Gives -EBADF in the child of a fork, else GATE_DIVERT or 0. */
int gate_pass(struct urds_endpoint *endpoint);
COLD int gate_refuse_child(void);

ALWAYS_INLINE int gate_enter(struct urds_endpoint *endpoint)
{
    return gate_try_enter(endpoint) ? 0 : gate_pass(endpoint);
}

ALWAYS_INLINE void gate_leave(struct urds_endpoint *endpoint)
{
    /* Release pairs with the acquire in gate_claim: the claimant sees all that we wrote. */
    atomic_store_explicit(&endpoint->inside, false, memory_order_release);
}

void gate_init(struct urds_endpoint *endpoint);
/* The control thread's side, with the custody mutex held. False if the program is inside. */
bool gate_claim(struct urds_endpoint *endpoint);
