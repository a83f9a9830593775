/* The end of a cluster run: the table for people, and the summary line. */
#pragma once

#include "common/output/jsonl.h"
#include "stress/cluster/verdict.h"
#include "stress/cluster/worker.h"

/* table.c. For the leader. */
void result_print(const struct cluster_state *cluster, const struct rank_worker *worker,
                  const struct cluster_totals *sum);
/* sum is NULL on all ranks but the leader, whose summary alone has the nodes and the pairs. */
void result_write(struct jsonl *out, const struct cluster_state *cluster,
                  const struct rank_worker *worker, const struct cluster_totals *sum);

static inline const char *result_state(const struct cluster_state *cluster, size_t rank)
{
    if (cluster_is_alive(cluster, rank))
        return "ok";
    return cluster->command.rank_states[rank] == RANK_MISSING ? "missing" : "died";
}
