/* A modelled fabric for the cluster rig: a fat tree with contention, noise and planted faults.
 *
 * Each flow gets an even share of the busiest link on its path. A round trip grows with the
 * switches that it crosses. On top of a little steady noise, one test in fifty is hit by a
 * Pareto-distributed delay, which has no upper bound. Now and then a host is slow for a round or
 * two with nothing to show why, or is short of processor time for up to half a minute. Congested
 * links may drop packets.
 */
#pragma once

#include "tests/support/cluster_rig.h"

#define MODEL_MAX_NODES 1024U
#define MODEL_MAX_LINKS                                                                            \
    2048U /* of one tier: a last leaf or pod has all its uplinks, however few its hosts */
#define MODEL_MAX_FAULTS 2U

enum planted_kind {
    PLANTED_DEAD,
    PLANTED_OUTAGE,
    PLANTED_MTU,
    PLANTED_LOSS,      /* size: the share of packets that is lost */
    PLANTED_BANDWIDTH, /* size: the share of the port's rate that is left */
    PLANTED_LATENCY,   /* size: the added delay, in round trips of the furthest pair */
    PLANTED_FLAPPING,  /* low bandwidth for 3 s in every 10 */
    PLANTED_PAIR,      /* low bandwidth between node and peer */
    PLANTED_UPLINK,    /* low bandwidth between the node's leaf and the rest */
    PLANTED_KINDS
};

struct planted_fault {
    enum planted_kind kind;
    size_t node, peer;
    enum direction direction; /* of loss or low bandwidth */
    double size;
    struct time_span when;
};

/* A link between switches, or a switch above the leaves. A leaf's uplink u leads to spine u of its
 * pod, and a pod's uplink c from spine c % uplinks to core switch c. */
struct planted_link {
    enum planted_kind kind;   /* loss, bandwidth or latency */
    bool is_of_pod;           /* it joins a pod to the core, and not a leaf to a spine */
    bool is_whole_switch;     /* the fault is that of the switch at its upper end */
    size_t below, uplink;     /* the leaf or pod, and which of its uplinks */
    enum direction direction; /* as the lower end sees it */
    double size, from_s;
};

struct fabric_model {
    uint64_t random;
    size_t nodes, leaf_size, pod_size; /* a pod's size is in leaves */
    size_t uplinks;                    /* of a leaf */
    bool hashed_routes; /* each new link takes a random path; or else by destination */
    bool drops_when_congested;
    bool acks_queue; /* a slow direction slows the other too, while both carry a load */
    double host_us, switch_us;
    double slow_host_chance;          /* for each host in each round */
    uint16_t places[MODEL_MAX_NODES]; /* by rank: the order of the cables */
    struct planted_fault faults[MODEL_MAX_FAULTS];
    size_t fault_count;
    struct planted_link bad_links[MODEL_MAX_FAULTS];
    size_t bad_link_count;

    /* Of the current round. */
    uint32_t flows[6][MODEL_MAX_LINKS];
    struct slow_host {
        double until_s, factor;
        bool shows; /* as a wait for a processor */
    } slow_hosts[MODEL_MAX_NODES];
    uint64_t round_seed;
};

/* From 0 up to 1. */
double model_random(struct fabric_model *model);
/* Makes up a healthy fabric of 1 to 3 tiers, oversubscribed by up to 3 to 1, whose hosts are listed
 * in the order of their cables or at random. */
void model_init(struct fabric_model *model, size_t nodes, uint64_t seed);
void model_attach(struct fabric_model *model, struct cluster_rig *rig);

static inline size_t model_leaf(const struct fabric_model *model, size_t rank)
{
    return model->places[rank] / model->leaf_size;
}

static inline size_t model_pod(const struct fabric_model *model, size_t rank)
{
    return model_leaf(model, rank) / model->pod_size;
}

/* fabric_topology.c: the model as --topology would describe it. Hosts are n0, n1 and so on. */
enum model_description {
    WITH_ROUTES,
    CABLES_ONLY, /* as ibnetdiscover gives them */
    TREE_ONLY,   /* as Slurm has it, with one spine for each pod and one core switch */
};

void model_describe(const struct fabric_model *model, enum model_description description,
                    struct topology *topology);
/* The ends that a finding should give for the link, lower end first. */
struct model_ends {
    char names[2][32];
    unsigned ports[2];
};

struct model_ends model_ends_of(const struct fabric_model *model,
                                enum model_description description,
                                const struct planted_link *link);
