/* What the library asks of addresses beyond urds.h. */
#pragma once

#include <stdbool.h>
#include <urds.h>

/* False for the unspecified, broadcast and multicast addresses. */
bool addr_names_one_host(const struct urds_addr *addr);
