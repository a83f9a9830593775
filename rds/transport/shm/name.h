/* The abstract Unix socket that stands for an address and port. Abstract names belong to a network
 * namespace, as addresses do, and vanish with their owner. Both calls return a socket or -errno. */
#pragma once

#include "rds/transport/transport.h"

/* Binds and listens. A wildcard and a specific address exclude each other on one port. */
int shm_name_bind(const struct urds_addr *local);
/* Connects to the address's own listener, or else to the port's wildcard one. */
int shm_name_connect(const struct urds_addr *remote);
