/* What the programs need to know of a transport, beyond its name. */
#pragma once

#include <stdbool.h>
#include <urds.h>

/* Whether links go over sockets, each with a descriptor, and never over an RDMA port. */
static inline bool transport_uses_sockets(uint64_t transport)
{
    return transport == URDS_TRANSPORT_TCP || transport == URDS_TRANSPORT_SHM;
}
