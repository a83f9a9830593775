/* Which RDMA port an IP address belongs to, according to sysfs. This works while the port is down,
 * opens no device, and needs no verbs provider, which a host that runs kernel RDS may lack. */
#pragma once

#include <stdbool.h>
#include <urds.h>

enum address_kind {
    ADDRESS_PLAIN, /* not on this host, or on an interface without RDMA */
    ADDRESS_RDMA,  /* on InfiniBand or RoCE */
    ADDRESS_IWARP, /* on an RDMA port that neither urds nor kernel RDS can use */
};

/* Unless the result is ADDRESS_PLAIN, this fills in as much as it can of the path's device, port
 * and gid. The path may be NULL. */
enum address_kind address_find_port(const struct urds_addr *local, struct urds_path *path);
