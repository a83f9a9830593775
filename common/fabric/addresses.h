/* This host's IP addresses, and the RDMA port that each belongs to. Every program asks here, so
 * they all agree about bonds, partitions, VLANs, renamed interfaces and containers. */
#pragma once

#include <urds.h>

#include "common/fabric/ports.h"

#define ADDRESS_BITS 128U
#define IPV4_PREFIX_START 96U /* an IPv4 address is kept in the last 32 bits of an IPv6 one */
#define SUBNET_TEXT (URDS_ADDR_TEXT + 12)

struct local_address {
    struct urds_addr address;
    unsigned prefix;             /* of all 128 bits, so an IPv4 /24 is 120 */
    char interface[IF_NAMESIZE]; /* "ib0" for an address with the label "ib0:1" */
    unsigned flags;              /* of the interface, such as IFF_UP and IFF_RUNNING */
    const struct port *port;     /* the one that carries its RDMA traffic now, or NULL */
};

/* The addresses in this network namespace, in the kernel's order. */
struct local_addresses {
    struct local_address *list;
    size_t count;
};

/* The ports must have been read with PORT_LINK, and must outlive the addresses. Pass NULL if the
 * ports do not matter. Returns 0 or -errno, and leaves an empty list after an error. */
int addresses_read(struct local_addresses *addresses, const struct ports *ports);
void addresses_free(struct local_addresses *addresses);

/* The port that has this address, in any network namespace if it is a RoCE port; or NULL. */
const struct port *addresses_port_of(const struct local_addresses *addresses,
                                     const struct ports *ports, const struct in6_addr *ip);
/* An address of the port that other hosts can use, IPv4 if it has one; or NULL. */
const struct local_address *addresses_first_of(const struct local_addresses *addresses,
                                               const struct port *port);
/* An address of a bond in which this port is a member that stands by; or NULL. */
const struct local_address *addresses_standby_of(const struct local_addresses *addresses,
                                                 const struct port *port);
/* If traffic has no working interface to leave by, returns the address of the one that is down,
 * and otherwise NULL. That is the interface with the source address or, if the source is all
 * zeros, any on the destination's subnet. */
const struct local_address *addresses_dead_exit(const struct local_addresses *addresses,
                                                const struct urds_addr *source,
                                                const struct urds_addr *destination);

/* Whether other hosts can use the address without naming an interface. */
bool address_is_usable(const struct local_address *address);
/* Whether a RoCE port has the GID that RDMA needs for this address. InfiniBand needs none. */
bool address_has_gid(const struct local_address *address);
/* "is set down" or "has no carrier", or NULL if the address's interface works. */
const char *address_interface_fault(const struct local_address *address);

/* How many leading bits two addresses have in common. */
unsigned address_common_bits(const struct urds_addr *a, const struct urds_addr *b);
bool address_is_in_subnet(const struct urds_addr *address, const struct urds_addr *member,
                          unsigned prefix);
/* The first address of the subnet that has this member. */
struct urds_addr address_network(const struct urds_addr *member, unsigned prefix);
/* Such as "192.0.2.1/24". Returns text. */
const char *address_prefix_text(const struct urds_addr *address, unsigned prefix,
                                char text[SUBNET_TEXT]);
