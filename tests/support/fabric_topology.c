/* The graph of a modelled fabric. A switch has its ports downwards first, counted from 1. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tests/support/fabric_model.h"

struct shape {
    const struct fabric_model *model;
    bool is_tree;
    size_t leaves, pods, pod_size, spines_a_pod, cores;
};

static struct shape shape_of(const struct fabric_model *model, enum model_description description)
{
    struct shape shape = {model, description == TREE_ONLY,
                          .leaves = howmany(model->nodes, model->leaf_size)};
    shape.pods = howmany(shape.leaves, model->pod_size);
    shape.pod_size = MIN(model->pod_size, shape.leaves);
    shape.spines_a_pod = shape.is_tree ? 1 : MAX(model->uplinks, 1);
    shape.cores = shape.pods == 1 ? 0 : shape.is_tree ? 1 : model->uplinks * model->pod_size;
    return shape;
}

/* The two ends of an uplink, as nodes in the order leaves, spines and cores. */
struct cable {
    size_t nodes[2], ports[2];
};

static struct cable cable_of(const struct shape *shape, bool is_of_pod, size_t below, size_t uplink)
{
    size_t spines = shape->leaves, cores = spines + shape->pods * shape->spines_a_pod;
    size_t spine = uplink % shape->spines_a_pod;
    if (is_of_pod)
        return (struct cable){
            {spines + below * shape->spines_a_pod + spine, cores + (shape->is_tree ? 0 : uplink)},
            {shape->pod_size + 1 + uplink / shape->spines_a_pod, below + 1}};
    return (struct cable){{below, spines + below / shape->pod_size * shape->spines_a_pod + spine},
                          {shape->model->leaf_size + 1 + uplink, below % shape->pod_size + 1}};
}

static void name_switch(const struct shape *shape, size_t node, char name[32])
{
    size_t spines = shape->pods * shape->spines_a_pod;
    if (node < shape->leaves)
        sprintf(name, "leaf%zu", node);
    else if (node < shape->leaves + spines)
        sprintf(name, "spine%zu", node - shape->leaves);
    else
        sprintf(name, "core%zu", node - shape->leaves - spines);
}

/* A host's LID is one more than its place. */
static size_t port_towards(const struct shape *shape, size_t node, size_t place)
{
    const struct fabric_model *model = shape->model;
    size_t leaf = place / model->leaf_size, pod = leaf / shape->pod_size;
    if (node < shape->leaves)
        return 1 + (leaf == node ? place % model->leaf_size
                                 : model->leaf_size + place % model->uplinks);
    size_t own_pod = (node - shape->leaves) / shape->spines_a_pod;
    if (own_pod >= shape->pods)
        return 1 + pod;
    return 1 + (own_pod == pod ? leaf % shape->pod_size
                               : shape->pod_size + place % shape->cores / model->uplinks);
}

static void add_switches(const struct shape *shape, bool with_routes, struct topology *topology)
{
    uint8_t routes[MODEL_MAX_NODES + 1] = {0};
    char name[32];
    for (size_t node = 0; node < shape->leaves + shape->pods * shape->spines_a_pod + shape->cores;
         node++) {
        for (size_t place = 0; with_routes && place < shape->model->nodes; place++)
            routes[place + 1] = (uint8_t)port_towards(shape, node, place);
        name_switch(shape, node, name);
        topology_add_node(topology, &(struct topology_node){
                                        TOPOLOGY_SWITCH, name, .routes = routes,
                                        .route_count = with_routes ? shape->model->nodes + 1 : 0});
    }
}

static void add_cable(const struct shape *shape, struct cable cable, size_t lid,
                      struct topology *topology)
{
    uint32_t ports[2];
    for (size_t end = 0; end < 2; end++)
        ports[end] = topology_add_port(
            topology,
            &(struct topology_port){cable.nodes[end], shape->is_tree ? 0 : cable.ports[end],
                                    .lid = end ? 0 : lid});
    if (topology_connect(topology, ports[0], ports[1]) == TOPOLOGY_NONE)
        abort();
}

void model_describe(const struct fabric_model *model, enum model_description description,
                    struct topology *topology)
{
    struct shape shape = shape_of(model, description);
    char name[32];
    *topology = (struct topology){.has_bundles = shape.is_tree};
    add_switches(&shape, description == WITH_ROUTES, topology);
    for (size_t leaf = 0; leaf < shape.leaves; leaf++)
        for (size_t uplink = 0; uplink < shape.spines_a_pod; uplink++)
            add_cable(&shape, cable_of(&shape, false, leaf, uplink), 0, topology);
    for (size_t pod = 0; pod < shape.pods; pod++)
        for (size_t uplink = 0; uplink < shape.cores; uplink++)
            add_cable(&shape, cable_of(&shape, true, pod, uplink), 0, topology);
    for (size_t rank = 0; rank < model->nodes; rank++) {
        size_t place = model->places[rank];
        sprintf(name, "n%zu mlx5_0", rank);
        uint32_t host =
            topology_add_node(topology, &(struct topology_node){TOPOLOGY_HOST, .name = name});
        add_cable(
            &shape,
            (struct cable){{host, model_leaf(model, rank)}, {1, 1 + place % model->leaf_size}},
            place + 1, topology);
    }
    if (!topology_index(topology))
        abort();
}

struct model_ends model_ends_of(const struct fabric_model *model,
                                enum model_description description, const struct planted_link *link)
{
    struct shape shape = shape_of(model, description);
    struct cable cable = cable_of(&shape, link->is_of_pod, link->below, link->uplink);
    struct model_ends ends;
    for (size_t end = 0; end < 2; end++) {
        name_switch(&shape, cable.nodes[end], ends.names[end]);
        ends.ports[end] = shape.is_tree ? 0 : cable.ports[end];
    }
    return ends;
}
