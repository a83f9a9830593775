/* -c: one spinner per CPU, at idle priority. The CPU time that they do not get is what everything
 * else used, interrupts and kernel threads included. */
#pragma once

#include <sched.h>

#include "common/output/verdict.h"

struct soak {
    unsigned count;
    pid_t pids[CPU_SETSIZE];
};

/* Whatever the result, call soak_stop. */
bool soak_start(struct soak *soak, struct verdict *why);
void soak_stop(struct soak *soak);
/* The mean CPU time that a spinner has had so far. */
int64_t soak_spare_ns(const struct soak *soak);
