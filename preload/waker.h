/* What a thread needs to sleep: an eventfd by which others wake it, and its rule for signals. */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

/* One passes to another thread when its own ends, and we never close it. So a socket may still name
 * it after a wait that was cancelled or left by longjmp. */
struct waker {
    struct waker *next;
    atomic_bool is_taken;
    atomic_int wake_fd, signal_fd; /* -1 until it is needed, and once the program has closed it */
    /* Signals, by their handlers at the last look. One with no handler is in the second set. */
    sigset_t restarting, not_interrupting;
};

/* Returns this thread's, or NULL with errno set. */
struct waker *waker_get(void);
/* Adds to the mask every signal but those whose handlers lacked SA_RESTART at the last look. */
void waker_block_all_but_interrupting_signals(const struct waker *waker, sigset_t *mask);
/* After EINTR under such a mask: whether a signal that it let in has gained SA_RESTART since. */
bool waker_may_have_restarted(struct waker *waker);
/* Adds to the mask the signals whose handlers have SA_RESTART, and makes signal_fd readable while
 * one of those is pending. If that cannot be done, the mask stays as it is. */
void waker_divert_restarting_signals(struct waker *waker, sigset_t *mask);
/* Forgets those of the descriptors that are in the range. */
void wakers_let_go(unsigned first, unsigned last);
/* In the child of a fork, whose descriptors would wake the parent's threads too. */
void wakers_forget(void);
