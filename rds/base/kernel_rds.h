/* Facts about kernel RDS: its limits, and which of its modules are loaded. The functions only read
 * files, because opening an AF_RDS socket could make the kernel load a module. */
#pragma once

#include <stdbool.h>

#define KERNEL_MAX_MESSAGE (1U << 20) /* also the largest region, READ or WRITE */
#define KERNEL_PROBE_PORT 1U          /* reserved for the ping that asks a peer about multipath */

bool kernel_has_rds(void);
/* Whether sockets in this network namespace can use rds_rdma. */
bool kernel_has_rdma(void);
/* Whether sockets in this network namespace can use rds_tcp. */
bool kernel_has_tcp(void);
/* Whether rds_rdma is loaded at all. It serves only the initial network namespace, but its ports
 * are taken in every namespace. */
bool kernel_has_rdma_anywhere(void);
