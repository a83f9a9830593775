/* A biased lock between the application's thread and the control thread. The application takes it
 * with one plain store and one plain load. The control thread, which takes it rarely, pays for
 * both.
 *
 * It is Dekker's algorithm. The application stores `inside` and then loads `flags`. The control
 * thread sets LOCK_CLAIMED in `flags` and then loads `inside`. If the CPUs could move both loads
 * ahead of the stores, both threads would enter. The control thread prevents that with
 * membarrier(2), which acts as a full fence on every running thread of the process. So the
 * application only has to keep the compiler from reordering its store and its load.
 *
 * The same word carries the control thread's requests for service, so that one test on the fast
 * path covers everything unusual. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "rds/base/util.h"

enum lock_flag {
    LOCK_RUN_TIMERS = 1,  /* a service request: read the clock, poll and run the timers */
    LOCK_RUN_CONTROL = 2, /* a service request: a WATCH_CONTROL descriptor is ready */
    LOCK_CLAIMED = 4,     /* the control thread has the lock, until the application's next call */
    LOCK_FENCED = 8,      /* the kernel refused membarrier, so every call uses a real fence */
};

#define LOCK_SERVICE_REQUESTS ((unsigned)(LOCK_RUN_TIMERS | LOCK_RUN_CONTROL))

struct biased_lock {
    atomic_uint flags;     /* enum lock_flag */
    atomic_bool inside;    /* the application is in a call */
    pthread_mutex_t mutex; /* the control thread holds it while it claims or uses the endpoint */
};

void lock_init(struct biased_lock *lock);
void lock_destroy(struct biased_lock *lock);

/* ---- The application's side ---- */

/* Returns true if the lock was taken. Otherwise lock_enter_slowly must follow. */
ALWAYS_INLINE bool lock_try_enter(struct biased_lock *lock)
{
    atomic_store_explicit(&lock->inside, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    /* Acquire keeps our use of the endpoint after this load. What the control thread wrote during a
     * claim reaches us through the mutex, because only we end a claim that was used. */
    return likely(!atomic_load_explicit(&lock->flags, memory_order_acquire));
}

/* Takes the lock, back from the control thread if need be. Returns the flags that it found. */
unsigned lock_enter_slowly(struct biased_lock *lock);

ALWAYS_INLINE void lock_leave(struct biased_lock *lock)
{
    /* Release pairs with the load in lock_claim, so the control thread sees all that we wrote. */
    atomic_store_explicit(&lock->inside, false, memory_order_release);
}

/* ---- The control thread's side ---- */

/* Call it with the mutex held. Returns false if the application is in a call. */
bool lock_claim(struct biased_lock *lock);
