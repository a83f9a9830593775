/* Turns SIGINT, SIGTERM and SIGHUP into a request to stop, so that a run ends with its summary. */
#pragma once

#include <stdatomic.h>
#include <urds.h>

extern atomic_int signals_caught;

/* Catches them, and takes over SIGALRM once one has come. Ignores SIGPIPE, so a closed pipe is a
 * failed write, as is a closed stdout. Call it before opening anything. */
void signals_install(void);
/* The endpoint whose wait a signal interrupts, or NULL. Set NULL before closing the endpoint, and
 * in the child of a fork. */
void signals_watch(struct urds_endpoint *endpoint);

/* The signal that asked to stop, or 0. Relaxed: the flag publishes no other data. */
static inline int signals_stop_requested(void)
{
    return atomic_load_explicit(&signals_caught, memory_order_relaxed);
}
