/* The CPU measurement of -c. One process spins on each CPU at idle priority, so the time that it
 * does not get is what everything else used, including interrupts and kernel threads. */
#pragma once

#include <sched.h>

#include "common/output/verdict.h"

struct cpu_spinners {
    unsigned count;
    pid_t pids[CPU_SETSIZE];
};

/* Whatever the result, call cpu_spinners_stop. */
bool cpu_spinners_start(struct cpu_spinners *spinners, struct verdict *why);
void cpu_spinners_stop(struct cpu_spinners *spinners);
/* The mean CPU time that a spinner has had so far. */
int64_t cpu_spinners_spare_ns(const struct cpu_spinners *spinners);
