/* A healthy subnet of two switches, "s0" and "s1", which their ports 3 join. Hosts "h0" to "h3",
 * with the LIDs 1 to 4, are on their ports 1 and 2. Port 4 is spare. Every link is 4x HDR. */
#pragma once

#include "common/topology/inventory.h"

/* The nodes are numbered: s0, s1, h0 and so on. */
void small_subnet(struct inventory *inventory);
