/* --cpus: which CPU each task runs on.
 *
 * With --local, the active and the passive side's tasks take the CPUs in turn. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/output/verdict.h"

/* With all zeros, no task is pinned. */
struct cpus {
    unsigned count;
    uint16_t of[CPU_SETSIZE];
};

/* Returns false, with the reason, for a bad list or a CPU that this process cannot run on. */
bool cpus_parse(struct cpus *cpus, const char *text, struct verdict *why);
/* What one side (0 or 1) gets when the tasks of two sides take the CPUs in turn. */
struct cpus cpus_share(const struct cpus *cpus, unsigned side);
/* The same list, begun at this place in it. */
struct cpus cpus_from(const struct cpus *cpus, size_t first);
/* Pins the calling process as the task with this index. False leaves errno set. */
bool cpus_pin_task(const struct cpus *cpus, unsigned task);
bool cpus_pin(size_t cpu);
/* How many tasks can each have a CPU: of the list or, if that is empty, of this process. */
unsigned cpus_available(const struct cpus *cpus);

#define CPU_LIST_TEXT 4096

/* The NUMA node of an RDMA device. */
struct device_node {
    uint64_t number;
    cpu_set_t cpus;
    char list[CPU_LIST_TEXT]; /* the same, as --cpus takes them */
};

/* False if the device belongs to no node. */
bool cpus_read_node(struct device_node *node, const char *device);
/* Confines the calling process to the device's node, if it may use a CPU there for each of so many
 * tasks. Its memory and its interrupts then stay on that node too. */
void cpus_keep_near(const char *device, unsigned tasks);
