#include "common/subnet/discovery.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/text.h"
#include "common/subnet/name_map.h"
#include "common/subnet/port_info.h"
#include "common/subnet/sweep.h"

#define DEADLINE_S 300
#define GUID_SUFFIX_TEXT sizeof(" 0x0123456789abcdef")

struct walk {
    char device[INVENTORY_DEVICE_TEXT];
    int port;
};

struct named_node {
    ibnd_node_t *node;
    enum node_role role;
    char name[TOPOLOGY_NAME_TEXT - GUID_SUFFIX_TEXT];
};

static void *walk_fabric(void *argument)
{
    struct walk *walk = argument;
    struct ibnd_config config = {.max_smps = MAD_SMPS_AT_ONCE,
                                 .timeout_ms = MAD_TIMEOUT_MS,
                                 .retries = MAD_RETRIES,
                                 .flags = IBND_CONFIG_MLX_EPI};
    ibnd_fabric_t *fabric = ibnd_discover_fabric(walk->device, walk->port, NULL, &config);

    free(walk);
    return fabric;
}

/* libibnetdisc has no deadline and cannot be stopped, so it runs in a thread that can be left. */
static int walk_in_time(const struct inventory *inventory, ibnd_fabric_t **fabric)
{
    struct timespec deadline = {.tv_sec = time(NULL) + DEADLINE_S};
    struct walk *walk = malloc(sizeof(*walk));
    pthread_t thread;
    void *found;

    if (!walk)
        return -ENOMEM;
    memcpy(walk->device, inventory->device, sizeof(walk->device));
    walk->port = (int)inventory->device_port;
    if (pthread_create(&thread, NULL, walk_fabric, walk) != 0) {
        free(walk);
        return -ENOMEM;
    }
    if (pthread_timedjoin_np(thread, &found, &deadline) != 0) {
        pthread_detach(thread);
        return -ETIMEDOUT;
    }
    *fabric = found;
    return *fabric && (*fabric)->from_node ? 0 : -EIO;
}

static uint64_t system_guid(ibnd_node_t *node)
{
    return mad_get_field64(node->info, 0, IB_NODE_SYSTEM_GUID_F);
}

/* A switch's own adapter is on its last port, and belongs to the same system. */
static enum node_role role_of(ibnd_node_t *node)
{
    if (node->type != IB_NODE_CA)
        return node->type == IB_NODE_SWITCH ? ROLE_SWITCH : ROLE_ROUTER;
    ibnd_port_t *peer = node->numports == 1 && node->ports[1] ? node->ports[1]->remoteport : NULL;
    bool built_in = peer && peer->node->type == IB_NODE_SWITCH &&
                    peer->portnum == peer->node->numports && system_guid(node) &&
                    system_guid(node) == system_guid(peer->node);
    return built_in ? ROLE_BUILT_IN : ROLE_HOST;
}

static void name_node(struct named_node *named, ibnd_node_t *node, const struct name_map *names)
{
    const char *mapped = names ? name_map_find(names, node->guid) : NULL;

    *named = (struct named_node){.node = node, .role = role_of(node)};
    text_safe(named->name, sizeof(named->name), mapped ?: node->nodedesc,
              mapped ? SIZE_MAX : IB_SMP_DATA_SIZE);
    for (size_t length = strlen(named->name); length && named->name[length - 1] == ' ';)
        named->name[--length] = '\0';
}

static int by_name(const void *first, const void *second)
{
    const struct named_node *a = first, *b = second;

    return strverscmp(a->name, b->name)
               ?: (a->node->guid > b->node->guid) - (a->node->guid < b->node->guid);
}

/* A LID outside the unicast range is as good as none. */
static uint16_t valid_lid(uint16_t lid)
{
    return lid <= TOPOLOGY_MAX_LID ? lid : 0;
}

/* Of an adapter, only the ports in this subnet are known. */
static bool add_ports(struct inventory *inventory, uint32_t index, ibnd_node_t *node)
{
    bool is_switch = node->type == IB_NODE_SWITCH;

    for (unsigned number = 1; number <= MIN((unsigned)node->numports, INVENTORY_MAX_PORT);
         number++) {
        ibnd_port_t *found = node->ports[number];
        struct topology_port port = {.node = index, .number = number};
        struct inventory_port more = found ? port_info_decode(found) : (struct inventory_port){0};

        if (!found && !is_switch)
            continue;
        if (!is_switch) {
            port.guid = found->guid;
            port.lid = valid_lid(found->base_lid);
            port.lmc = found->lmc;
        }
        inventory->nodes[index].silent |= more.state == STATE_UNKNOWN;
        if (inventory_add_port(inventory, &port, &more) == TOPOLOGY_NONE)
            return false;
    }
    return true;
}

/* Switches that nobody has named all have their maker's description, and a finding must still say
 * which one it means. So a name that is shared gets the GUID after it. */
static bool add_node(struct inventory *inventory, const struct named_node *named, bool is_shared)
{
    ibnd_node_t *found = named->node;
    char name[TOPOLOGY_NAME_TEXT];
    struct inventory_node more = {.role = named->role};
    struct topology_node node = {
        .name = is_shared || !named->name[0] ? name : named->name,
        .guid = found->guid,
        .lid = named->role == ROLE_SWITCH ? valid_lid(found->smalid) : 0,
    };

    snprintf(name, sizeof(name), "%s%s0x%016" PRIx64, named->name, named->name[0] ? " " : "",
             found->guid);
    memcpy(more.description, found->nodedesc, IB_SMP_DATA_SIZE);
    uint32_t index = inventory_add_node(inventory, &node, &more);
    return index != TOPOLOGY_NONE && add_ports(inventory, index, found);
}

static bool add_in_order(struct discovery *discovery, struct inventory *inventory,
                         const struct named_node *named, size_t count)
{
    for (enum node_role role = 0; role < NODE_ROLES; role++) {
        for (size_t i = 0; i < count; i++) {
            bool is_shared = (i && strcmp(named[i].name, named[i - 1].name) == 0) ||
                             (i + 1 < count && strcmp(named[i].name, named[i + 1].name) == 0);
            if (named[i].role != role)
                continue;
            discovery->nodes[inventory->graph.node_count] = named[i].node;
            if (!add_node(inventory, &named[i], is_shared))
                return false;
        }
    }
    return inventory_index(inventory);
}

static bool add_nodes(struct discovery *discovery, struct inventory *inventory,
                      const struct name_map *names)
{
    size_t count = 0;

    for (ibnd_node_t *node = discovery->fabric->nodes; node; node = node->next)
        count++;
    struct named_node *named = calloc(count + 1, sizeof(*named)), *next = named;
    discovery->nodes = calloc(count + 1, sizeof(void *));
    bool added = named && discovery->nodes;
    if (added) {
        for (ibnd_node_t *node = discovery->fabric->nodes; node; node = node->next)
            name_node(next++, node, names);
        qsort(named, count, sizeof(*named), by_name);
        added = add_in_order(discovery, inventory, named, count);
    }
    free(named);
    return added;
}

static uint32_t find_port(const struct inventory *inventory, const ibnd_node_t *node, int number)
{
    return topology_port_at(&inventory->graph, inventory_find(inventory, node->guid),
                            (unsigned)number);
}

static bool add_links(const struct discovery *discovery, struct inventory *inventory)
{
    struct topology *graph = &inventory->graph;

    for (uint32_t port = 0; port < graph->port_count; port++) {
        const struct topology_port *near = &graph->ports[port];
        const ibnd_port_t *found = discovery->nodes[near->node]->ports[near->number];
        const ibnd_port_t *far = found ? found->remoteport : NULL;
        uint32_t peer = far ? find_port(inventory, far->node, far->portnum) : TOPOLOGY_NONE;

        if (peer == TOPOLOGY_NONE || peer == port || near->link != TOPOLOGY_NONE ||
            graph->ports[peer].link != TOPOLOGY_NONE)
            continue;
        if (topology_connect(graph, port, peer) == TOPOLOGY_NONE)
            return false;
    }
    return true;
}

/* Follows a directed route over the links that were found, and returns the port of its last hop, or
 * NULL if it does not get so far. */
static const ibnd_port_t *last_exit(const ibnd_fabric_t *fabric, const ib_dr_path_t *path)
{
    const ibnd_node_t *node = fabric->from_node;
    const ibnd_port_t *exit = NULL;

    for (int hop = 1; hop <= path->cnt; hop++) {
        exit = node && path->p[hop] <= node->numports ? node->ports[path->p[hop]] : NULL;
        node = exit && exit->remoteport ? exit->remoteport->node : NULL;
    }
    return exit;
}

/* libibnetdisc takes two nodes with one GUID for the same, and gives it the cables of the second.
 * The route by which some node was found then no longer leads to it. The shortest such route shows
 * which node stands for two. This sets twin to it, and returns a port that one of the two is cabled
 * to. It returns NULL if there are no twins. */
static const ibnd_port_t *find_twin(const ibnd_fabric_t *fabric, const ibnd_node_t **twin)
{
    const ibnd_port_t *neighbour = NULL;
    int least_hops = INT_MAX;

    for (const ibnd_node_t *node = fabric->nodes; node; node = node->next) {
        const ib_dr_path_t *path = &node->path_portid.drpath;
        const ibnd_port_t *exit = last_exit(fabric, path);

        if (!exit || path->cnt >= least_hops ||
            (exit->remoteport && exit->remoteport->node == node))
            continue;
        least_hops = path->cnt;
        *twin = exit->remoteport ? exit->node : node;
        neighbour = exit->remoteport ?: exit;
    }
    return neighbour;
}

/* Findings about such a graph would blame cables that have no fault. */
static int refuse_twins(const ibnd_fabric_t *fabric, const struct inventory *inventory,
                        char error[INVENTORY_ERROR_TEXT])
{
    const ibnd_node_t *twin = NULL;
    const ibnd_port_t *neighbour = find_twin(fabric, &twin);

    if (!neighbour)
        return 0;
    const struct topology_node *nodes = inventory->graph.nodes;
    char port[24] = "";
    /* From a twin of this host, the library goes back one hop, and takes that for the cable. */
    if (twin != fabric->from_node)
        snprintf(port, sizeof(port), " port %d", neighbour->portnum);
    snprintf(error, INVENTORY_ERROR_TEXT,
             "two nodes have the GUID 0x%016" PRIx64 " of %.80s, so their links cannot be told "
             "apart. One is cabled to %.80s%s. Unless a cable moved during the scan, "
             "unplug that one or give it another GUID",
             twin->guid, nodes[inventory_find(inventory, twin->guid)].name,
             nodes[inventory_find(inventory, neighbour->node->guid)].name, port);
    return -ENOTUNIQ;
}

static const char *explain(int result)
{
    if (result == -ETIMEDOUT)
        return "it had not ended after 5 minutes. Many switches may have stopped answering";
    if (result == -EIO)
        return "the port itself does not answer. It may be a virtual function, or be protected by "
               "an M_Key";
    return "out of memory, or past the limit of 65,536 nodes";
}

int discovery_run(struct discovery *discovery, struct inventory *inventory,
                  const struct name_map *names, char error[INVENTORY_ERROR_TEXT])
{
    *discovery = (struct discovery){0};
    int result = walk_in_time(inventory, &discovery->fabric);

    if (!result && !(add_nodes(discovery, inventory, names) && add_links(discovery, inventory)))
        result = -ENOMEM;
    if (!result) {
        /* On a switch the local port is 0, and any other stands for it. */
        inventory->origin = find_port(inventory, discovery->fabric->from_node,
                                      discovery->fabric->from_portnum ?: 1);
        result = inventory->origin == TOPOLOGY_NONE ? -EIO : 0;
    }
    if (result)
        snprintf(error, INVENTORY_ERROR_TEXT, "cannot scan the subnet of %s:%u: %s",
                 inventory->device, inventory->device_port, explain(result));
    return result ?: refuse_twins(discovery->fabric, inventory, error);
}

void discovery_free(struct discovery *discovery)
{
    ibnd_destroy_fabric(discovery->fabric);
    free(discovery->nodes);
}
