/* A fabric as one graph of hosts' adapters, switches, their ports and the links between them,
 * whatever it was read from. Parts are numbered from 0 in the order in which they were added, so a
 * caller can keep more about a node or a port in an array of its own. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TOPOLOGY_NONE UINT32_MAX
#define TOPOLOGY_MAX_NODES 65536U
#define TOPOLOGY_MAX_PORTS 1048576U
#define TOPOLOGY_MAX_LID 0xbfffU /* the last unicast LID */
#define TOPOLOGY_NO_ROUTE 0xffU  /* in a forwarding table */
#define TOPOLOGY_NAME_TEXT 256

enum topology_kind {
    TOPOLOGY_HOST, /* one adapter of a host, which forwards nothing */
    TOPOLOGY_SWITCH,
};

/* Whether the switches keep to their forwarding tables. Only the user can say, because the standard
 * management attributes do not. */
enum routing {
    ROUTING_UNSTATED,
    ROUTING_STATIC,
    ROUTING_ADAPTIVE,
    ROUTINGS
};

/* The words for them, in JSON and for --routing. The first is NULL. */
extern const char *const routing_names[ROUTINGS];

/* What is not known is 0 or NULL. */
struct topology_node {
    enum topology_kind kind;
    const char *name; /* "leaf2", a hop's address, or an adapter's description: "n4 mlx5_0" */
    uint64_t guid;
    uint16_t lid;          /* of a switch */
    const uint8_t *routes; /* the forwarding table: the number of the port for each LID */
    size_t route_count;
    uint32_t first_port, port_count; /* its ports in ports_by_node; topology_index sets them */
};

struct topology_port {
    uint32_t node;
    unsigned number; /* 0 if the source does not number ports */
    uint64_t guid;   /* these two are of a host's port */
    uint16_t lid;
    uint8_t lmc;   /* it has 2 to this power LIDs */
    uint32_t link; /* TOPOLOGY_NONE until topology_connect sets it */
};

struct topology_link {
    uint32_t ports[2];
};

/* All zeros is an empty graph. */
struct topology {
    struct topology_node *nodes;
    struct topology_port *ports;
    struct topology_link *links;
    uint32_t node_count, port_count, link_count;
    bool has_bundles; /* a link between switches may stand for several cables */
    enum routing routing;
    uint32_t *ports_by_node; /* every port, in order of node and then of number */
};

/* These three return the new part's index, or TOPOLOGY_NONE past a limit or without memory. The
 * name is copied and made safe to print, and the routes are copied. */
uint32_t topology_add_node(struct topology *topology, const struct topology_node *node);
uint32_t topology_add_port(struct topology *topology, const struct topology_port *port);
/* It also fails if either port has a link already, or is TOPOLOGY_NONE, or they are the same. */
uint32_t topology_connect(struct topology *topology, uint32_t port, uint32_t other);
/* Replaces a switch's forwarding table with a copy of this one. */
bool topology_set_routes(struct topology *topology, uint32_t node, const uint8_t *routes,
                         size_t count);
/* Call it after the last port is added, and before a node's ports or a path are looked up. Returns
 * false without memory. */
bool topology_index(struct topology *topology);
void topology_free(struct topology *topology);

/* The node's port with this number, or TOPOLOGY_NONE. */
uint32_t topology_port_at(const struct topology *topology, uint32_t node, unsigned number);
/* The port at the other end of this one's link, or TOPOLOGY_NONE. */
uint32_t topology_peer(const struct topology *topology, uint32_t port);
bool topology_joins_switches(const struct topology *topology, uint32_t link);
/* Whether any path is taken from a forwarding table. */
bool topology_uses_tables(const struct topology *topology);

static inline const struct topology_node *topology_node_of(const struct topology *topology,
                                                           uint32_t port)
{
    return &topology->nodes[topology->ports[port].node];
}
