#include "rds/backend/native/lock.h"

#include "rds/base/barrier.h"

void lock_init(struct biased_lock *lock)
{
    atomic_init(&lock->flags,
                membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) ? 0U : LOCK_FENCED);
    pthread_mutex_init(&lock->mutex, NULL);
}

void lock_destroy(struct biased_lock *lock)
{
    pthread_mutex_destroy(&lock->mutex);
}

bool lock_claim(struct biased_lock *lock)
{
    if (atomic_load(&lock->inside))
        return false;

    unsigned flags = atomic_fetch_or(&lock->flags, LOCK_CLAIMED);

    if (((flags & LOCK_FENCED) || membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) &&
        !atomic_load(&lock->inside))
        return true;
    atomic_fetch_and(&lock->flags, ~(unsigned)LOCK_CLAIMED);
    return false;
}

static void end_claim(struct biased_lock *lock)
{
    pthread_mutex_lock(&lock->mutex);
    atomic_fetch_and(&lock->flags, ~(unsigned)LOCK_CLAIMED);
    pthread_mutex_unlock(&lock->mutex);
}

unsigned lock_enter_slowly(struct biased_lock *lock)
{
    /* This store and load are sequentially consistent, so they work even without membarrier. */
    atomic_store(&lock->inside, true);

    unsigned flags = atomic_load(&lock->flags);

    if (flags & LOCK_CLAIMED)
        end_claim(lock);
    return flags;
}
