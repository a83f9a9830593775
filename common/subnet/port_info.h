/* Decodes the attribute PortInfo. */
#pragma once

#include <infiniband/ibnetdisc.h>

#include "common/topology/inventory.h"

/* A port that did not answer gives all zeros. */
struct inventory_port port_info_decode(ibnd_port_t *port);
/* Whether a subnet manager has claimed the port, which on a switch is port 0. */
bool port_info_has_manager(ibnd_port_t *port);
