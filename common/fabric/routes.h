/* Asks the kernel where traffic would go. No packet is sent. */
#pragma once

#include "common/fabric/addresses.h"

/* Finds the interface by which IP traffic from source to destination would leave, with every
 * routing rule applied. Returns 0, or -errno such as -ENETUNREACH if there is no way out. */
int route_find_exit(const struct urds_addr *source, const struct urds_addr *destination,
                    char interface[IF_NAMESIZE]);
/* Finds the router to which a UDP packet with these addresses and ports would go. The result only
 * tells routers apart: an IPv4 one is in its first bytes. Returns 0, or -errno if there is none. */
int route_find_gateway(const struct urds_addr *source, const struct urds_addr *destination,
                       struct in6_addr *gateway);
/* Finds the interface that has one of this host's addresses. Returns 0 or -errno. */
int route_find_owner(const struct urds_addr *address, char interface[IF_NAMESIZE]);
/* Whether any routing table sends traffic for some other subnet through the address's interface. */
bool route_leads_beyond(const struct local_addresses *addresses,
                        const struct local_address *address);
