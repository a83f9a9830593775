/* How a pinger learns the addresses of a host's RDMA ports from its rdsd. The request is an
 * ordinary message, so an rdsd that does not know it simply echoes it. See
 * docs/internals/protocol.md. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <urds.h>

#include "common/fabric/addresses.h"

#define PORT_LIST_REQUEST "uRDSports?......"
#define PORT_LIST_HEADER_BYTES 16U /* the request, and the start of a reply, have this length */
#define PORT_LIST_ENTRY_BYTES 64U
#define PORT_LIST_MAX 256U
#define PORT_LIST_MAX_BYTES (PORT_LIST_HEADER_BYTES + PORT_LIST_MAX * PORT_LIST_ENTRY_BYTES)
#define PORT_NAME_TEXT 48

/* A port has an entry for each of its addresses. */
struct listed_port {
    struct urds_addr address;  /* with port 0 */
    char name[PORT_NAME_TEXT]; /* such as "mlx5_0:1"; it is safe to print */
};

/* Writes the name under which a port is listed. Returns name. */
const char *port_list_name(const struct port *port, char name[PORT_NAME_TEXT]);
bool port_list_is_request(const void *message, size_t length);
/* Lists this host's ports, including those that are down. If only is not all zeros, it lists just
 * that address. Returns the length of the reply. */
size_t port_list_write(unsigned char reply[PORT_LIST_MAX_BYTES], const struct in6_addr *only);
/* Reads an untrusted reply. Returns the number of entries, or -1 if the message is not a list. */
int port_list_read(struct listed_port ports[PORT_LIST_MAX], const void *message, size_t length);

/* Whether this is an address of an RDMA port that we can use. Only such addresses are listed. */
bool port_list_can_use(const struct local_address *address);
/* Whether no earlier entry is of the same port. */
bool port_list_is_first(const struct listed_port *ports, size_t index);
/* Chooses how to reach the port of the first entry: returns the best of its entries, and sets the
 * source, which is NULL if no local port has a route there. */
const struct listed_port *port_list_pair(const struct listed_port *ports, size_t count,
                                         const struct local_addresses *addresses,
                                         const struct local_address **source);
