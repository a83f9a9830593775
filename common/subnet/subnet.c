#include "common/subnet/subnet.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/clock.h"
#include "common/subnet/device.h"
#include "common/subnet/discovery.h"
#include "common/subnet/port_info.h"
#include "common/subnet/sweep.h"
#include "common/topology/path.h"

#define LIDS_A_BLOCK 64U
#define BLOCKS ((TOPOLOGY_MAX_LID + 1) / LIDS_A_BLOCK)

struct scan {
    struct inventory *inventory;
    struct discovery discovery;
    /* The blocks of a forwarding table that have a LID in use. LIDs may be far apart. */
    uint32_t blocks[BLOCKS], block_count;
    struct table {
        uint8_t *routes;
        uint32_t count, asked, answered;
    } * tables; /* by node */
};

struct counter_reading {
    struct inventory *inventory;
    struct link_counters *counters;
    bool notes_silence;
};

static int out_of_memory(char error[INVENTORY_ERROR_TEXT])
{
    snprintf(error, INVENTORY_ERROR_TEXT, "out of memory");
    return -ENOMEM;
}

/* ---- Forwarding tables ---- */

static void list_blocks(struct scan *scan)
{
    const struct topology *graph = &scan->inventory->graph;
    bool in_use[BLOCKS] = {true};

    for (uint32_t node = 0; node < graph->node_count; node++)
        in_use[graph->nodes[node].lid / LIDS_A_BLOCK] = true;
    for (const struct topology_port *port = graph->ports; port < graph->ports + graph->port_count;
         port++)
        for (unsigned lid = port->lid; lid < port->lid + (1U << port->lmc); lid++)
            in_use[MIN(lid, TOPOLOGY_MAX_LID) / LIDS_A_BLOCK] = true;
    for (uint32_t block = 0; block < BLOCKS; block++)
        if (in_use[block])
            scan->blocks[scan->block_count++] = block;
}

/* A switch whose SwitchInfo did not come has a capacity of 0, and gets no table. */
static bool make_table(struct table *table, ibnd_node_t *node)
{
    if (node->type != IB_NODE_SWITCH || !mad_get_field(node->switchinfo, 0, IB_SW_LINEAR_FDB_CAP_F))
        return true;
    uint32_t top = mad_get_field(node->switchinfo, 0, IB_SW_LINEAR_FDB_TOP_F);
    table->count = MIN(top, TOPOLOGY_MAX_LID) + 1;
    table->routes = malloc(table->count + LIDS_A_BLOCK);
    if (table->routes)
        memset(table->routes, TOPOLOGY_NO_ROUTE, table->count);
    return table->routes != NULL;
}

static bool ask_for_block(void *context, uint32_t node, uint32_t step, struct sweep_query *query)
{
    struct scan *scan = context;

    if (step == scan->block_count || scan->blocks[step] * LIDS_A_BLOCK >= scan->tables[node].count)
        return false;
    query->to = scan->discovery.nodes[node]->path_portid;
    query->attribute = IB_ATTR_LINEARFORWTBL;
    query->modifier = scan->blocks[step];
    scan->tables[node].asked++;
    return true;
}

static void take_block(void *context, uint32_t node, const struct sweep_query *query, uint8_t *data)
{
    struct table *table = &((struct scan *)context)->tables[node];

    memcpy(table->routes + query->modifier * LIDS_A_BLOCK, data, LIDS_A_BLOCK);
    table->answered++;
}

static void skip_table(void *context, uint32_t node)
{
    struct scan *scan = context;

    scan->tables[node].asked = 0;
    scan->inventory->nodes[node].skipped = true;
}

/* Part of a table would look like missing routes, so only a whole one is kept. */
static bool keep_table(struct inventory *inventory, uint32_t node, const struct table *table)
{
    if (inventory->nodes[node].role != ROLE_SWITCH)
        return true;
    inventory->nodes[node].silent |= !table->count || table->answered < table->asked;
    return !table->asked || table->answered < table->asked ||
           topology_set_routes(&inventory->graph, node, table->routes, table->count);
}

static int read_tables(struct scan *scan, char error[INVENTORY_ERROR_TEXT])
{
    uint32_t count = scan->inventory->graph.node_count;
    struct mad_sweep sweep = {IB_SMI_DIRECT_CLASS, count, scan,      ask_for_block,
                              take_block,          NULL,  skip_table};
    int result = 0;

    scan->tables = calloc(count, sizeof(*scan->tables));
    if (!scan->tables)
        return out_of_memory(error);
    list_blocks(scan);
    for (uint32_t node = 0; !result && node < count; node++)
        if (!make_table(&scan->tables[node], scan->discovery.nodes[node]))
            result = out_of_memory(error);
    result = result ?: mad_sweep_run(&sweep, scan->inventory, error);
    for (uint32_t node = 0; node < count; node++) {
        if (!result && !keep_table(scan->inventory, node, &scan->tables[node]))
            result = out_of_memory(error);
        free(scan->tables[node].routes);
    }
    free(scan->tables);
    return result;
}

/* ---- Subnet managers ---- */

/* A switch has one set of agents, and an adapter has one for each port. The jobs of a sweep are
 * ports, and a switch's first port stands for the switch. */
static bool has_agents(const struct topology *graph, uint32_t port)
{
    const struct topology_node *node = topology_node_of(graph, port);

    return node->kind != TOPOLOGY_SWITCH || graph->ports_by_node[node->first_port] == port;
}

static bool ask_for_manager(void *context, uint32_t port, uint32_t step, struct sweep_query *query)
{
    const struct scan *scan = context;
    const struct topology *graph = &scan->inventory->graph;
    ibnd_node_t *node = scan->discovery.nodes[graph->ports[port].node];
    ibnd_port_t *found = node->ports[node->type == IB_NODE_SWITCH ? 0 : graph->ports[port].number];

    if (step || !has_agents(graph, port) || !found || !port_info_has_manager(found))
        return false;
    query->attribute = IB_ATTR_SMINFO;
    query->to = node->path_portid;
    /* The node's own route may end at another of an adapter's ports. */
    if (found->remoteport && port != scan->inventory->origin) {
        ib_dr_path_t *path = &query->to.drpath;
        query->to = found->remoteport->node->path_portid;
        if (path->cnt + 1 >= IB_SUBNET_PATH_HOPS_MAX)
            return false;
        path->p[++path->cnt] = (uint8_t)found->remoteport->portnum;
    }
    return true;
}

static void take_manager(void *context, uint32_t port, const struct sweep_query *query,
                         uint8_t *data)
{
    struct inventory *inventory = ((struct scan *)context)->inventory;
    struct inventory_node *node = &inventory->nodes[inventory->graph.ports[port].node];
    uint32_t state = mad_get_field(data, 0, IB_SMINFO_STATE_F);

    (void)query;
    if (state < MANAGER_STATES && state > node->manager)
        node->manager = state;
}

static void skip_manager(void *context, uint32_t port)
{
    struct inventory *inventory = ((struct scan *)context)->inventory;

    inventory->nodes[inventory->graph.ports[port].node].skipped = true;
}

static int read_managers(struct scan *scan, char error[INVENTORY_ERROR_TEXT])
{
    struct mad_sweep sweep = {.class = IB_SMI_DIRECT_CLASS,
                              .jobs = scan->inventory->graph.port_count,
                              .context = scan,
                              .ask = ask_for_manager,
                              .take = take_manager,
                              .skip = skip_manager};

    return mad_sweep_run(&sweep, scan->inventory, error);
}

/* ---- Counters ---- */

enum reach {
    REACH_NONE,
    REACH_UNKNOWN, /* the way leads through a switch that did not answer */
    REACH_SURE,
};

static enum reach reach_one_way(const struct inventory *inventory, uint32_t from, uint32_t to)
{
    struct route route;

    topology_follow(&inventory->graph, from, topology_lid_of(&inventory->graph, to), &route);
    enum reach reach = route.end == ROUTE_ARRIVES ? REACH_SURE : REACH_NONE;
    if (inventory_route_is_unknown(inventory, &route))
        reach = REACH_UNKNOWN;
    if (inventory_inactive_exit(inventory, &route) != TOPOLOGY_NONE)
        return REACH_NONE;
    for (size_t i = 1; i < route.count; i++)
        if (inventory->nodes[inventory->graph.ports[route.exits[i]].node].silent)
            reach = MIN(reach, REACH_UNKNOWN);
    return reach;
}

/* These queries go by LID, so a node is not to blame for its silence unless both routes are good.
 */
static enum reach reach_of(const struct inventory *inventory, uint32_t port)
{
    uint32_t origin = inventory->origin;

    if (!topology_lid_of(&inventory->graph, port) || !topology_lid_of(&inventory->graph, origin))
        return REACH_NONE;
    if (port == origin)
        return REACH_SURE;
    enum reach out = reach_one_way(inventory, origin, port);
    enum reach back = reach_one_way(inventory, port, origin);
    return MIN(out, back);
}

static bool ask_for_counters(void *context, uint32_t port, uint32_t step, struct sweep_query *query)
{
    const struct inventory *inventory = ((struct counter_reading *)context)->inventory;
    const struct topology *graph = &inventory->graph;
    const struct topology_node *node = topology_node_of(graph, port);

    if (step == (node->kind == TOPOLOGY_SWITCH ? node->port_count : 1) ||
        (!step && (!has_agents(graph, port) || reach_of(inventory, port) == REACH_NONE)))
        return false;
    query->to =
        (ib_portid_t){.lid = topology_lid_of(graph, port), .qp = 1, .qkey = IB_DEFAULT_QP1_QKEY};
    query->attribute = IB_GSI_PORT_COUNTERS;
    query->port = graph->ports[port].number + step;
    return true;
}

static void take_counters(void *context, uint32_t job, const struct sweep_query *query,
                          uint8_t *data)
{
    static const enum MAD_FIELDS fields[LINK_COUNTERS] = {
        [LINK_SYMBOL_ERRORS] = IB_PC_ERR_SYM_F,
        [LINK_RECOVERIES] = IB_PC_LINK_RECOVERS_F,
        [LINK_DOWNED] = IB_PC_LINK_DOWNED_F,
        [LINK_RECEIVE_ERRORS] = IB_PC_ERR_RCV_F,
        [LINK_REMOTE_ERRORS] = IB_PC_ERR_PHYSRCV_F,
        [LINK_RELAY_ERRORS] = IB_PC_ERR_SWITCH_REL_F,
        [LINK_SEND_DISCARDS] = IB_PC_XMT_DISCARDS_F,
        [LINK_SEND_CONSTRAINT_ERRORS] = IB_PC_ERR_XMTCONSTR_F,
        [LINK_RECEIVE_CONSTRAINT_ERRORS] = IB_PC_ERR_RCVCONSTR_F,
        [LINK_INTEGRITY_ERRORS] = IB_PC_ERR_LOCALINTEG_F,
        [LINK_OVERRUNS] = IB_PC_ERR_EXCESS_OVR_F,
        [LINK_VL15_DROPPED] = IB_PC_VL15_DROPPED_F,
        [LINK_SEND_WAITS] = IB_PC_XMT_WAIT_F,
    };
    const struct counter_reading *reading = context;
    const struct topology *graph = &reading->inventory->graph;
    struct link_counters *counters =
        &reading->counters[topology_port_at(graph, graph->ports[job].node, query->port)];

    counters->known = true;
    for (enum link_counter counter = 0; counter < LINK_COUNTERS; counter++)
        counters->values[counter] = mad_get_field(data, 0, fields[counter]);
}

static void note_silence(void *context, uint32_t port)
{
    const struct counter_reading *reading = context;

    if (reading->notes_silence && reach_of(reading->inventory, port) == REACH_SURE)
        reading->inventory->nodes[reading->inventory->graph.ports[port].node].silent = true;
}

static void skip_counters(void *context, uint32_t port)
{
    struct inventory *inventory = ((struct counter_reading *)context)->inventory;

    inventory->nodes[inventory->graph.ports[port].node].skipped = true;
}

static int sweep_counters(struct counter_reading *reading, char error[INVENTORY_ERROR_TEXT])
{
    uint32_t count = reading->inventory->graph.port_count;
    struct mad_sweep sweep = {IB_PERFORMANCE_CLASS, count,        reading,      ask_for_counters,
                              take_counters,        note_silence, skip_counters};

    memset(reading->counters, 0, count * sizeof(*reading->counters));
    return mad_sweep_run(&sweep, reading->inventory, error);
}

int subnet_read_counters(struct inventory *inventory, struct link_counters *counters,
                         char error[INVENTORY_ERROR_TEXT])
{
    return sweep_counters(&(struct counter_reading){inventory, counters, false}, error);
}

static int read_first_counters(struct inventory *inventory, char error[INVENTORY_ERROR_TEXT])
{
    struct link_counters *counters = calloc(inventory->graph.port_count, sizeof(*counters));

    if (!counters)
        return out_of_memory(error);
    int result = sweep_counters(&(struct counter_reading){inventory, counters, true}, error);
    for (uint32_t port = 0; port < inventory->graph.port_count; port++)
        inventory->ports[port].counters = counters[port];
    free(counters);
    return result;
}

int subnet_scan(const struct subnet_access *access, struct inventory *inventory,
                char error[INVENTORY_ERROR_TEXT])
{
    struct scan scan = {.inventory = inventory};

    *inventory = (struct inventory){.time_s = (double)clock_wall_ns() / NS_PER_S};
    int result = mad_device_choose(access, inventory, error);
    result = result ?: discovery_run(&scan.discovery, inventory, access->names, error);
    result = result ?: read_tables(&scan, error);
    result = result ?: read_managers(&scan, error);
    result = result ?: read_first_counters(inventory, error);
    discovery_free(&scan.discovery);
    if (result)
        inventory_free(inventory);
    return result;
}
