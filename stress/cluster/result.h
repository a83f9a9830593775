/* The end of a cluster run: the table for people, and the summary line. */
#pragma once

#include "common/output/jsonl.h"
#include "stress/cluster/verdict.h"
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
