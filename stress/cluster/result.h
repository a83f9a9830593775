/* The end of a cluster run: the table for people, and the summary line. */
#ifndef STRESS_CLUSTER_RESULT_H
#define STRESS_CLUSTER_RESULT_H

#include "common/jsonl.h"
#include "stress/cluster/ruling.h"
#include "stress/cluster/worker.h"

/* table.c. For the leader. */
void result_print(const struct roll *roll, const struct worker *worker,
                  const struct grand_totals *grand);
/* grand is NULL on all ranks but the leader, whose summary alone has the nodes and the pairs. */
void result_write(struct jsonl *out, const struct roll *roll, const struct worker *worker,
                  const struct grand_totals *grand);

static inline const char *result_state(const struct roll *roll, size_t rank)
{
    if (roll_is_alive(roll, rank))
        return "ok";
    return roll->order.roster[rank] == STANDING_MISSING ? "missing" : "died";
}

#endif
