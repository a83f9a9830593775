/* Measures how long the responder waits for a CPU. On a busy host that is most of a ping's round
 * trip, but the wait is over before rdsd can read a clock. The scheduler keeps a total of such
 * waits. rdsd marks that total before it sleeps, and the rise since the mark is the ping's wait.
 *
 * The total is in /proc/thread-self/schedstat, and a timed ping costs two system calls. For a
 * minute after one, rdsd wakes 100 times a second to renew its mark, so the estimate can include
 * the 10 ms before the ping came. It leaves out time in which rdsd was stopped or served other
 * pingers, and the wait of a ping that follows one that was not timed. */
#pragma once

#include <stdbool.h>

#include "common/base/clock.h"

/* The library also wakes for its timers, and those waits add to the total. So marks are renewed. */
#define CPU_WAIT_RENEW_NS (10 * NS_PER_MS)

struct cpu_wait {
    int fd; /* -1 if the kernel keeps no total; every wait is then 0 */
    bool is_marked;
    int64_t mark_ns, wanted_until_ns;
};

/* Call it in the thread that answers. */
void cpu_wait_open(struct cpu_wait *wait);
void cpu_wait_close(struct cpu_wait *wait);
void cpu_wait_mark(struct cpu_wait *wait);
/* Call this after a sleep that timed out. It marks again if a timed ping came within a minute. */
void cpu_wait_renew(struct cpu_wait *wait);
/* The wait since the mark, or 0 if there is none. */
int64_t cpu_wait_take(struct cpu_wait *wait, int64_t now_ns);

/* Call this after a ping that is not timed. It drops the mark, since a new one would slow that
 * ping. */
static inline void cpu_wait_forget(struct cpu_wait *wait)
{
    wait->is_marked = false;
}

/* The timeout for the next sleep, or -1 for none. */
static inline int64_t cpu_wait_timeout(const struct cpu_wait *wait)
{
    return wait->is_marked || wait->wanted_until_ns ? CPU_WAIT_RENEW_NS : -1;
}
