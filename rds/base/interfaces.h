/* What this host's interfaces and routing table say of an address. */
#pragma once

#include <stdbool.h>
#include <urds.h>

/* Like urds_addr_is_local, but it fails through explain() if it cannot list the host's
 * addresses. */
int addr_check_local(const struct urds_addr *addr);
/* The index of the interface that has the address, or 0. */
unsigned addr_find_interface(const struct urds_addr *addr, bool *is_infiniband);
