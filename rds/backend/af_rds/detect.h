/* What this host's kernel has, learnt only from files, because opening a socket could load a
 * module. */
#pragma once

#include <stdbool.h>
#include <urds.h>

#include "rds/base/kernel_rds.h"

/* The numbers of the socket family and the option level, which some kernels choose for
 * themselves. */
int kernel_family(void);
int kernel_level(void);

/* Whether a local address belongs to an RDMA device. If so, fills in device, port and gid. It needs
 * no verbs library, which a host that runs kernel RDS may well lack. */
bool kernel_find_device(const struct urds_addr *local, struct urds_path *path);
