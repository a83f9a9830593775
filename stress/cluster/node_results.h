/* What a node has measured in its latest round, for the leader's diagnosis. A rank keeps its own
 * until the next round, so that it can send them again to a new leader. */
#pragma once

#include "common/fabric/loss.h"
#include "stress/diagnosis/diagnosis.h"

#define PARTS_PER_MILLION 1000000U

/* Of the host as a whole. Every member has one type, so that a table can encode and decode them. */
struct host_figures {
    uint64_t probe_wait_ns; /* how long its probe task waited for a processor, for each probe */
    uint64_t load_wait_ppm; /* the share of the load's time that its tasks waited for one */
    uint64_t breaks;
    struct port_loss port; /* during the load; all zeros unless it used an RDMA port */
};

/* It starts zeroed. */
struct node_results {
    uint64_t step;
    struct pair_test *tests; /* the failures first, as they happened. It owns their causes. */
    size_t count, room;
    struct host_figures host;
    uint32_t retry_id; /* of the last retry that it ended as the helper, or 0 */
    struct pair_test retry;
    /* Of a rank's own: how many tests the leader has, and whether it lacks anything else. */
    size_t sent;
    bool unsent;
};

struct cluster_state;

void results_free(struct node_results *results);
/* Stores a test of this step at this index, which may be the count. Returns false if the index is
 * past that, or memory runs out. The results of an earlier step are dropped. */
bool results_put(struct node_results *results, uint64_t step, size_t index,
                 const struct pair_test *test);
void results_set_host(struct node_results *results, uint64_t step, const struct host_figures *host);

/* These are for a rank's own node, and do nothing unless the leader follows up. */
void results_add_own(struct cluster_state *cluster, uint64_t step, const struct pair_test *test);
void results_set_own_host(struct cluster_state *cluster, uint64_t step,
                          const struct host_figures *host);
void results_set_own_retry(struct cluster_state *cluster, uint32_t id,
                           const struct pair_test *test);
