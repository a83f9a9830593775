/* What one scan of an InfiniBand subnet found: the graph, and the condition of each of its parts.
 * common/subnet makes one from the fabric, and inventory_json.h from a saved file. */
#pragma once

#include "common/fabric/counters.h"
#include "common/topology/link_rate.h"
#include "common/topology/path.h"

#define INVENTORY_MAX_PORT 254U
#define INVENTORY_MAX_LMC 7U
#define INVENTORY_ERROR_TEXT 512
#define INVENTORY_DEVICE_TEXT 64
#define INVENTORY_DESCRIPTION_TEXT 65

/* The counters of the attribute PortCounters, without those of traffic. */
enum link_counter {
    LINK_SYMBOL_ERRORS,
    LINK_RECOVERIES,
    LINK_DOWNED,
    LINK_RECEIVE_ERRORS,
    LINK_REMOTE_ERRORS,
    LINK_RELAY_ERRORS,
    LINK_SEND_DISCARDS,
    LINK_SEND_CONSTRAINT_ERRORS,
    LINK_RECEIVE_CONSTRAINT_ERRORS,
    LINK_INTEGRITY_ERRORS,
    LINK_OVERRUNS,
    LINK_VL15_DROPPED,
    LINK_SEND_WAITS, /* congestion, and so the only one that is no error */
    LINK_COUNTERS
};

struct link_counters {
    bool known;
    uint32_t values[LINK_COUNTERS];
};

/* The name that perfquery and ibqueryerrors use, such as "SymbolErrorCounter". */
const char *link_counter_name(enum link_counter counter);
/* The counter with its name in sysfs, its meaning, and whether this value saturates it. */
struct port_counter link_counter_make(enum link_counter counter, uint64_t value);

/* These three have InfiniBand's own numbers, except for 0, which says that nothing answered. */
enum link_state {
    STATE_UNKNOWN,
    STATE_DOWN,
    STATE_INIT,
    STATE_ARMED,
    STATE_ACTIVE,
    LINK_STATES
};

enum physical_state {
    PHYSICAL_UNKNOWN,
    PHYSICAL_SLEEP,
    PHYSICAL_POLLING,
    PHYSICAL_DISABLED,
    PHYSICAL_TRAINING,
    PHYSICAL_LINK_UP,
    PHYSICAL_RECOVERY,
    PHYSICAL_TEST,
    PHYSICAL_STATES
};

enum manager_state {
    MANAGER_NONE,
    MANAGER_DISCOVERING,
    MANAGER_STANDBY,
    MANAGER_MASTER,
    MANAGER_STATES
};

/* In the graph, all but switches have the kind TOPOLOGY_HOST. */
enum node_role {
    ROLE_SWITCH,
    ROLE_HOST,
    ROLE_ROUTER,
    ROLE_BUILT_IN, /* an adapter inside a switch, such as the one that does its reductions */
    NODE_ROLES
};

/* The words for these in JSON. Each of the first three has NULL for its 0. */
extern const char *const link_state_names[LINK_STATES];
extern const char *const physical_state_names[PHYSICAL_STATES];
extern const char *const manager_state_names[MANAGER_STATES];
extern const char *const node_role_names[NODE_ROLES];

struct inventory_node {
    enum node_role role;
    char description[INVENTORY_DESCRIPTION_TEXT]; /* its own words, made safe to print */
    bool silent;  /* it was found, and then left a query unanswered */
    bool skipped; /* a query to it was not sent, because others had cost too much time */
    enum manager_state manager; /* of a subnet manager that runs on it */
};

struct inventory_port {
    enum link_state state;
    enum physical_state physical;
    struct link_rate rate;
    struct link_rates supported, enabled;
    struct link_counters counters;
};

/* All zeros is an empty one. The two arrays are indexed as the graph's are. */
struct inventory {
    struct topology graph;
    struct inventory_node *nodes;
    struct inventory_port *ports;
    double time_s;                      /* since 1970 */
    char device[INVENTORY_DEVICE_TEXT]; /* the local port of the scan */
    unsigned device_port;
    uint32_t origin;   /* that port in the graph; a saved file does not give it */
    uint32_t *by_guid; /* the nodes in order of GUID */
};

/* As topology_add_node and topology_add_port. The node's kind follows from its role. */
uint32_t inventory_add_node(struct inventory *inventory, const struct topology_node *node,
                            const struct inventory_node *more);
uint32_t inventory_add_port(struct inventory *inventory, const struct topology_port *port,
                            const struct inventory_port *more);
/* As topology_index. It must also come before inventory_find. */
bool inventory_index(struct inventory *inventory);
/* The node with this GUID, or TOPOLOGY_NONE. */
uint32_t inventory_find(const struct inventory *inventory, uint64_t guid);
void inventory_free(struct inventory *inventory);
/* Frees all but the graph, which it hands to the caller. */
struct topology inventory_take_graph(struct inventory *inventory);

/* Whether each end of the link that answered is active. */
bool inventory_link_is_active(const struct inventory *inventory, uint32_t link);
/* What the link runs at, and the most that both of its ends support. */
struct link_rate inventory_link_rate(const struct inventory *inventory, uint32_t link);
struct link_rate inventory_link_best(const struct inventory *inventory, uint32_t link);
/* Whether the port has a trained link, from whose far end nothing answered. */
bool inventory_peer_is_silent(const struct inventory *inventory, uint32_t port);
/* Whether the port has a link to a host or a router. */
bool inventory_leads_to_host(const struct inventory *inventory, uint32_t port);
/* Whether the route ends at a node that did not answer, so that it may yet arrive. */
bool inventory_route_is_unknown(const struct inventory *inventory, const struct route *route);
/* The first port by which the route enters a link that is not active, or TOPOLOGY_NONE. */
uint32_t inventory_inactive_exit(const struct inventory *inventory, const struct route *route);
