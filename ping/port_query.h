/* The first step of --all-ports: asks the rdsd on each host for the addresses of its RDMA ports. */
#pragma once

#include "ping/group.h"

/* Sets each target's listing, and its ports if they came. */
void port_query_run(const struct ping_group *group);
