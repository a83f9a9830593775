/* rdsd leaves signals to its main thread. A new thread inherits its creator's mask, so each one is
 * created between these two calls. */
#pragma once

#include <signal.h>

/* Returns the mask that the caller had. */
static inline sigset_t thread_block_signals(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    return before;
}

static inline void thread_restore_signals(const sigset_t *before)
{
    pthread_sigmask(SIG_SETMASK, before, NULL);
}
