/* A member is a host of the list. This finds the routes to its ports, and may block. */
#pragma once

#include "common/fabric/addresses.h"
#include "rdsd/mesh/shared.h"

/* This host, as it was when it was last read. */
struct local_host {
    const struct mesh_settings *settings;
    struct ports ports;
    struct local_addresses addresses;
};

struct member {
    const char *name;
    unsigned weight;
    bool must_ask;    /* its rdsd is asked even if the listed address is enough to probe it */
    bool wants_ports; /* the ports in the reply take the place of the listed address */
    struct mesh_route listed; /* the route to its listed address */
    size_t count;
    struct mesh_route routes[MESH_MAX_PORTS]; /* at least one, once it has been looked up */
};

/* A failure leaves no ports or addresses, which shows as a fault of each route. */
void local_host_read(struct local_host *host);
void local_host_free(struct local_host *host);
/* How many RDMA ports have an address to probe from. */
size_t local_host_rails(const struct local_host *host);

/* Both of these keep what was known before if they learn nothing new. So a name server that fails
 * stops no probe, and a port that loses its address with its link is still watched. */
void member_look_up(struct member *member, const struct local_host *host);
void member_take_ports(struct member *member, const struct local_host *host, const void *reply,
                       size_t length);
