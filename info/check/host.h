/* The checks of the whole host, which are not about any one port.
 *
 * The problems are that no link fits in locked memory while the user lacks CAP_IPC_LOCK, and
 * that RDS_TRANSPORT names no transport, or is kernel while rds_rdma is not loaded. The warnings
 * are that fewer than 4096 links fit, that only rds_tcp is loaded, and that rds_rdma serves no
 * address in this network namespace. */
#pragma once

#include "info/check/checklist.h"

/* Whether the tools would use kernel RDS on this host's RDMA ports. */
bool host_uses_kernel(const struct local_addresses *addresses);
void check_locked_memory(struct checklist *list);
void check_kernel(struct checklist *list);
