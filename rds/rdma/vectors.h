/* Which of a device's completion vectors interrupts a CPU that the calling thread may run on.
 *
 * libibverbs does not say where a vector's interrupt goes, and mlx5 creates one only at its first
 * use. So this follows the placement that the drivers ask for: mlx5 gives its vectors to the CPUs
 * of its own NUMA node first, while bnxt_re and irdma give vector n to CPU n. */
#pragma once

#include <sched.h>

#include "rds/rdma/adapter.h"

struct vector_layout {
    unsigned count;
    cpu_set_t first; /* the CPUs that get the first vectors; the others follow in order */
};

/* Successive turns go round the vectors of the allowed CPUs, or round all if those have none. */
unsigned vector_choose(const struct vector_layout *layout, const cpu_set_t *allowed, unsigned turn);
unsigned vector_near_thread(const struct adapter *adapter, unsigned turn);
