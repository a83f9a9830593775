#include "info/fabric/tiers.h"

#include <stdlib.h>
#include <sys/param.h>

struct sorting {
    const struct topology *graph;
    struct tiers *tiers;
    uint32_t *order, count; /* the switches, tier by tier */
    double *keys;           /* by node */
};

/* The switch beyond the node's port with this index, or TOPOLOGY_NONE. */
static uint32_t neighbour(const struct topology *graph, uint32_t node, uint32_t index)
{
    uint32_t peer =
        topology_peer(graph, graph->ports_by_node[graph->nodes[node].first_port + index]);

    return peer != TOPOLOGY_NONE && topology_node_of(graph, peer)->kind == TOPOLOGY_SWITCH
               ? graph->ports[peer].node
               : TOPOLOGY_NONE;
}

static void enter(struct sorting *sorting, uint32_t node, uint32_t tier)
{
    if (node == TOPOLOGY_NONE || sorting->graph->nodes[node].kind != TOPOLOGY_SWITCH ||
        sorting->tiers->of[node].tier != TOPOLOGY_NONE)
        return;
    sorting->tiers->of[node].tier = tier;
    sorting->tiers->sizes[tier]++;
    sorting->tiers->count = MAX(sorting->tiers->count, tier + 1);
    sorting->order[sorting->count++] = node;
}

/* A subnet is connected, so one search from the switches with hosts reaches all the others. */
static void assign_tiers(struct sorting *sorting, const struct inventory *inventory)
{
    const struct topology *graph = sorting->graph;

    for (uint32_t node = 0; node < graph->node_count; node++)
        sorting->tiers->of[node].tier = TOPOLOGY_NONE;
    for (uint32_t port = 0; port < graph->port_count; port++)
        if (inventory_leads_to_host(inventory, port))
            enter(sorting, graph->ports[port].node, 0);
    for (uint32_t node = 0; !sorting->count && node < graph->node_count; node++)
        enter(sorting, node, 0);
    for (uint32_t next = 0; next < sorting->count; next++) {
        uint32_t node = sorting->order[next];
        for (uint32_t i = 0; i < graph->nodes[node].port_count; i++)
            enter(sorting, neighbour(graph, node, i), sorting->tiers->of[node].tier + 1);
    }
}

/* Switches of the lowest tier are sorted by the last switch above them, which keeps each group
 * together. Any other is sorted by the middle of the columns below it. A missing link seldom
 * changes either key. */
static double key_of(const struct sorting *sorting, uint32_t node)
{
    const struct tier_place *places = sorting->tiers->of;
    uint32_t tier = places[node].tier, least = UINT32_MAX, most = 0;

    for (uint32_t i = 0; i < sorting->graph->nodes[node].port_count; i++) {
        uint32_t other = neighbour(sorting->graph, node, i);
        if (other == TOPOLOGY_NONE || places[other].tier != (tier ? tier - 1 : 1))
            continue;
        uint32_t place = tier ? places[other].column : other;
        least = MIN(least, place);
        most = MAX(most, place);
    }
    return tier ? ((double)least + most) / 2 : most;
}

/* The nodes of a scan are in order of name, so their indexes compare as their names do. */
static int by_key_and_name(const void *first, const void *second, void *context)
{
    const double *keys = context;
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;

    return (keys[a] > keys[b]) - (keys[a] < keys[b]) ?: (a > b) - (a < b);
}

static void assign_columns(struct sorting *sorting)
{
    uint32_t *row = sorting->order;

    for (uint32_t tier = 0; tier < sorting->tiers->count; tier++) {
        uint32_t size = sorting->tiers->sizes[tier];
        /* The top tier has no groups, and nor has a fabric of two tiers. Those go by name. */
        bool has_groups = sorting->tiers->count > 2 && tier + 1 < sorting->tiers->count;

        for (uint32_t i = 0; i < size; i++)
            sorting->keys[row[i]] = has_groups ? key_of(sorting, row[i]) : 0;
        qsort_r(row, size, sizeof(*row), by_key_and_name, sorting->keys);
        for (uint32_t i = 0; i < size; i++)
            sorting->tiers->of[row[i]].column = i;
        row += size;
    }
}

bool tiers_find(struct tiers *tiers, const struct inventory *inventory)
{
    size_t room = inventory->graph.node_count + 1;
    struct sorting sorting = {.graph = &inventory->graph,
                              .tiers = tiers,
                              .order = calloc(room, sizeof(uint32_t)),
                              .keys = calloc(room, sizeof(double))};

    *tiers = (struct tiers){.of = calloc(room, sizeof(*tiers->of)),
                            .sizes = calloc(room, sizeof(uint32_t))};
    bool has_room = tiers->of && tiers->sizes && sorting.order && sorting.keys;
    if (has_room) {
        assign_tiers(&sorting, inventory);
        assign_columns(&sorting);
    }
    free(sorting.order);
    free(sorting.keys);
    return has_room;
}

void tiers_free(struct tiers *tiers)
{
    free(tiers->of);
    free(tiers->sizes);
}
