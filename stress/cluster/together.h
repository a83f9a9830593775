/* --together. The rails are still measured and judged in turn, but the pairs of each round load all
 * their other rails at the same time. A follow-up does so too, or a node that is slow only while
 * all its ports are busy would be cleared by it. */
#pragma once

#include "stress/cluster/task_group.h"
#include "stress/output/report.h"

/* The load on a rail that is not being measured. */
struct side_load {
    struct task_group group;
    struct round_peer *peers; /* NULL while it has no tasks */
    size_t count;
};

/* All zeros loads nothing. */
struct together {
    struct side_load loads[MAX_SUBNETS];
    uint64_t serial;    /* of the last command that it has followed */
    int64_t closing_ns; /* when the tasks were told to end, or 0 */
};

/* Follows the command that the rank is at. Returns whether its phase is finished here. */
bool together_turn(struct together *together, struct cluster_state *cluster,
                   const struct command *command, struct run_report *report, int64_t now_ns);
/* Takes the tasks a step towards their end, and adds their faults and breaks to the totals. Returns
 * whether they are gone. */
bool together_end(struct together *together, struct totals *totals, int64_t now_ns);
/* For the leader: adds findings for pairs that failed only while they were a side load. */
void together_judge(struct cluster_state *cluster);
/* Ends them at once. */
void together_stop(struct together *together);
