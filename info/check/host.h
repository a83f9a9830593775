/* The checks of the whole host, which are not about any one port. */
#pragma once

#include "info/check/checklist.h"

/* Whether the tools would use kernel RDS on this host's RDMA ports. */
bool host_uses_kernel(const struct local_addresses *addresses);
void check_locked_memory(struct checklist *list);
void check_kernel(struct checklist *list);
