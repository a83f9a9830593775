/* How many tasks a cluster run has if it is given no -t. Each rank offers what it can run, and the
 * leader chooses one number for all: enough for the fastest port, and no more than any offer. */
#pragma once

#include "stress/cluster/state.h"

#define TASK_COUNT_MOST 16U

/* Fills in this rank's most_tasks and cpus. The plan is that of its load. */
void task_count_offer(struct cluster_state *cluster, const struct plan *plan);
/* How many tasks the load needs to fill a port of this rate. */
uint64_t task_count_for_rate(const struct plan *plan, uint64_t rate_mbps);
/* Once the subnets are chosen. Returns the value for command.tasks. */
uint64_t task_count_choose(const struct cluster_state *cluster);
void task_count_apply(struct plan *plan, uint64_t chosen);
