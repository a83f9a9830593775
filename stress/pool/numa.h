/* Whether the tasks sit on the NUMA node of their RDMA device. */
#pragma once

#include "stress/pool/pool.h"

#define NUMA_TEXT 512

/* Writes a warning if some task may run on another node, and otherwise nothing. Returns text. */
const char *numa_warning(const struct pool *pool, char text[NUMA_TEXT]);
