/* Looks up host names. A name may have both an IPv4 and an IPv6 address, and the resolver's first
 * answer is not always one that this host, the peer or the fabric can use. */
#pragma once

#include <stdbool.h>
#include <urds.h>

/* The first address of each family that a name has, in the resolver's order, with port 0. */
struct name_addresses {
    struct urds_addr of[2];
    unsigned count;
};

struct address_pair {
    struct urds_addr source, destination;
};

/* Returns NULL, or the resolver's reason for finding no address. */
const char *name_look_up(const char *name, struct name_addresses *addresses);
/* The same for a name of this host. If it has only one of the addresses, the other is left out. */
const char *name_look_up_local(const char *name, struct name_addresses *addresses);
/* Returns the address that has the same family as another, or NULL. */
const struct urds_addr *name_in_family(const struct name_addresses *addresses,
                                       const struct urds_addr *like);

/* Pairs each destination with the source of its family, and returns how many pairs there are. If
 * there are no sources, each pair's source is all zeros. The better pair comes first: the one that
 * has a route, then the one that leaves by an RDMA port if the transport can use that, and then the
 * resolver's first. */
unsigned names_pair_up(const struct name_addresses *sources,
                       const struct name_addresses *destinations, enum urds_transport transport,
                       struct address_pair pairs[2]);
