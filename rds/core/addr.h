/* What the library asks of addresses beyond urds.h. */
#pragma once

#include <stdbool.h>
#include <urds.h>

/* Like urds_addr_is_local, but fails through explain() where that must answer "no". */
int addr_check_local(const struct urds_addr *addr);
/* False for the unspecified, broadcast and multicast addresses. */
bool addr_names_one_host(const struct urds_addr *addr);
