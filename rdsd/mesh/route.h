/* A route leads from a port of this host to one port of a peer. */
#pragma once

#include <string.h>

#include "common/cli/hosts.h"
#include "common/measure/port_list.h"
#include "rdsd/mesh/ring.h"

#define MESH_MAX_PORTS 16U /* of one host */
#define MESH_MAX_PATHS (RING_WATCHED * MESH_MAX_PORTS)
#define MESH_NAME_TEXT (HOSTS_MAX_NAME + 1)

enum route_problem {
    ROUTE_USABLE,
    ROUTE_UNKNOWN_HOST,
    ROUTE_NO_WAY,        /* this host has no route to the address */
    ROUTE_PORTS_UNKNOWN, /* the address is on no RDMA network, and the peer has listed no port */
};

struct mesh_route {
    char peer[MESH_NAME_TEXT];      /* as it is listed */
    char peer_port[PORT_NAME_TEXT]; /* empty if the peer has not named it */
    char port[PORT_NAME_TEXT];      /* "mlx5_0:1", or the interface if it has no RDMA */
    struct urds_addr source, destination;
    enum urds_transport transport; /* verbs, tcp or kernel */
    enum route_problem problem;
    bool responder_is_old; /* its rdsd is of a release that answers no datagram */
    unsigned weight;       /* how many probes it gets at a time */
};

static inline bool routes_have_same_end(const struct mesh_route *a, const struct mesh_route *b)
{
    return strcmp(a->peer, b->peer) == 0 && strcmp(a->peer_port, b->peer_port) == 0;
}
