/* --cpus: which CPU each task runs on. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeros pins nothing. */
struct cpus {
    unsigned count;
    uint16_t of[CPU_SETSIZE];
};

/* Says on stderr what is wrong with the list, which includes a CPU that we cannot run on. */
bool cpus_parse(struct cpus *cpus, const char *text);
/* What one side (0 or 1) gets when the tasks of two sides take the CPUs in turn. */
struct cpus cpus_share(const struct cpus *cpus, unsigned side);
/* Pins the calling process as the task with this index. False leaves errno set. */
bool cpus_pin_task(const struct cpus *cpus, unsigned task);
bool cpus_pin(size_t cpu);
