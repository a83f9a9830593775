/* What this host's kernel has, learnt from files alone: asking a socket could load a module. */
#pragma once

#include <stdbool.h>
#include <urds.h>

bool kernel_has_rds(void);
/* Whether sockets of this network namespace can use rds_rdma; whether they can use rds_tcp. */
bool kernel_has_rdma(void);
bool kernel_has_tcp(void);
/* rds_rdma serves the first namespace only, but holds its ports against all of them. */
bool kernel_has_rdma_anywhere(void);

/* The numbers of the socket family and the option level, which some kernels choose for
 * themselves. */
int kernel_family(void);
int kernel_level(void);

/* Whether a local address belongs to an RDMA device. If so, fills in device, port and gid. It needs
 * no verbs library, which a host that runs kernel RDS may well lack. */
bool kernel_find_device(const struct urds_addr *local, struct urds_path *path);
