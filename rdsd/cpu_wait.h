/* How long the responder has waited for a CPU. On a busy host that is most of a ping's time, and
 * it is over before rdsd can read a clock. The scheduler keeps a total of it, so the wait that a
 * ping met is the total's rise since a mark made before going to sleep. */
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
/* After a sleep that timed out: marks again, or stops once timed pings have long ceased. */
void cpu_wait_renew(struct cpu_wait *wait);
/* The wait since the mark, or 0 if there is none. */
int64_t cpu_wait_take(struct cpu_wait *wait, int64_t now_ns);

/* After a plain ping, which must not pay for a new mark. */
static inline void cpu_wait_forget(struct cpu_wait *wait)
{
    wait->is_marked = false;
}

/* For the next sleep. */
static inline int64_t cpu_wait_timeout(const struct cpu_wait *wait)
{
    return wait->is_marked || wait->wanted_until_ns ? CPU_WAIT_RENEW_NS : -1;
}
