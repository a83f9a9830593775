/* The topology of a cluster run: where its hosts are, and what became of the links between them. */
#pragma once

#include <json-c/json_object.h>

#include "common/output/verdict.h"
#include "common/topology/inventory.h"

struct cluster_state;

/* All zeros is a run with no topology. Every rank reads the file, and only a leader sets the rest.
 */
struct switches {
    struct inventory inventory;              /* it has more than the graph only if is_live */
    bool is_live;                            /* it was read from the fabric, in place of the file */
    char why_not_live[INVENTORY_ERROR_TEXT]; /* empty if the file is not of InfiniBand */
    int64_t scanned_ns;
    struct link_counters *counters; /* by port, after the run; NULL if they were not read */
    uint32_t *ports;                /* as in struct blame_topology */
    uint8_t *coverage;              /* by link: an enum link_coverage */
    uint64_t *errors;               /* by link; NULL without counters */
};

static inline bool switches_are_known(const struct switches *switches)
{
    return switches->inventory.graph.node_count > 0;
}

/* Reads --topology, if it was given. Returns false, and says why, if it cannot. */
bool switches_read(struct cluster_state *cluster, struct verdict *why);
void switches_free(struct switches *switches);
/* Finds the hosts' ports, once the subnets are chosen. Returns whether they are known. If a
 * topology has no two of the hosts, that fails the run. */
bool switches_place(struct cluster_state *cluster);
/* Adds the notes on hosts that the topology lacks, and on links that carried no traffic. */
void switches_note_gaps(struct cluster_state *cluster);

/* These do nothing without a topology, except that a node's RDMA ports are always added. */
void switches_print(const struct cluster_state *cluster);
void switches_write(struct json_object *summary, const struct cluster_state *cluster);
void switches_write_ports(struct json_object *node, const struct cluster_state *cluster,
                          size_t rank);
