/* Turns SIGINT, SIGTERM and SIGHUP into a request to stop, so that a run ends with its summary. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <urds.h>

extern atomic_int signals_caught;

/* Call this before opening anything. It catches the three signals, and ignores SIGPIPE so that a
 * closed pipe is a failed write. Once a signal has come it uses SIGALRM to check stdout and stderr:
 * if either is blocked 3 s later, the program dies of the signal. */
void signals_install(void);
/* Sets the endpoint whose wait a signal interrupts. Set it to NULL before closing the endpoint, and
 * in the child of a fork. */
void signals_watch(struct urds_endpoint *endpoint);
/* Waits until the descriptor is ready for the poll events, or has an error. Returns false if a stop
 * has been requested and it is still not ready after the grace time. Any file of the user's can be
 * a pipe or a terminal, so open it with O_NONBLOCK and wait here. */
bool signals_wait_for(int fd, short events, int64_t grace_ns);

/* The signal that asked to stop, or 0. The load is relaxed because it publishes no other data. */
static inline int signals_stop_requested(void)
{
    return atomic_load_explicit(&signals_caught, memory_order_relaxed);
}
