/* The way from one host's port to another's. With forwarding tables it is one path. Without them,
 * or where the switches route adaptively, it is the set of all shortest paths. */
#pragma once

#include "common/topology/topology.h"

#define PATH_MAX_SWITCHES 64U

struct path_step {
    uint32_t link; /* TOPOLOGY_NONE stands for a stretch that is not known */
    float share;   /* of the paths of the set, those that cross it: 1 if it is certain */
};

/* The same for one direction of a link, which is known by the port that sends. */
struct path_exit {
    uint32_t port;
    float share;
};

enum route_end {
    ROUTE_ARRIVES,
    ROUTE_NO_TABLE, /* the last switch's table is not known */
    ROUTE_NO_ENTRY, /* its table has no port for the LID */
    ROUTE_NO_LINK,  /* the port has no link */
    ROUTE_WRONG_HOST,
    ROUTE_LOOPS,
};

struct route {
    uint32_t exits[PATH_MAX_SWITCHES + 1]; /* the port by which it leaves each node */
    size_t count;
    uint32_t last_node; /* where it ends */
    enum route_end end;
};

/* Follows the forwarding tables from one host's port to the LID of another. */
void topology_route(const struct topology *topology, uint32_t from, uint32_t to,
                    struct route *route);

/* The same to any LID, a switch's too. Any port of a switch, as the start, stands for the switch.
 */
void topology_follow(const struct topology *topology, uint32_t from, unsigned lid,
                     struct route *route);
/* The LID of a host's port, or that of the port's switch. */
uint16_t topology_lid_of(const struct topology *topology, uint32_t port);

/* It remembers distances between switches. The topology must outlive it. NULL without memory. */
struct path_finder *path_finder_open(const struct topology *topology);
void path_finder_close(struct path_finder *finder);
/* How many switches lie between two hosts' ports, or 0 if no way is known. */
unsigned path_distance(struct path_finder *finder, uint32_t from, uint32_t to);
/* The links from one host's port to another's, and back too if both_ways is set. Each is listed
 * once. Returns their number, which is 0 if no way is known. They last until the next call. */
size_t path_find(struct path_finder *finder, uint32_t from, uint32_t to, bool both_ways,
                 const struct path_step **steps);
/* The same for the way there only, as the ports by which it leaves each node. */
size_t path_exits(struct path_finder *finder, uint32_t from, uint32_t to,
                  const struct path_exit **exits);
/* The switch that a host's port is cabled to, or TOPOLOGY_NONE. */
uint32_t path_first_switch(const struct topology *topology, uint32_t port);
