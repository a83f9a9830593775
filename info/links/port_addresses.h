/* Which IP addresses belong to which RDMA port. */
#pragma once

#include <urds.h>

#include "common/fabric/ports.h"

/* NULL if no port has it. */
const struct port *port_with_address(const struct ports *ports, const struct in6_addr *ip);
/* An address that other hosts can use, IPv4 for choice. Returns false if the port has none. */
bool port_usable_address(const struct port *port, struct urds_addr *addr);
