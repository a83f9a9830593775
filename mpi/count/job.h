/* This rank's counts, and the nodes of its job. MPI_Init learns the nodes, and MPI_Finalize sums
 * the counts of each one and writes them for rds-info. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

#include "mpi/format/record.h"

/* The functions that mpi/intercept/calls.h names. It is the only caller, and finds them by name. */
#define HOOK __attribute__((visibility("default"))) void
#pragma GCC visibility push(hidden)

/* Receives are not intercepted: that would take following every request to its end. A rank that
 * begins a one-to-one transfer counts it for both ends instead. */
struct peer_node {
    struct message_counts *ours; /* the one-to-one counts of this rank, for that node's reach */
    struct message_counts theirs;
    enum traffic_reach reach;
};

struct job {
    bool running;
    struct message_counts counts[REACHES][SHAPES];
    int rank_count, node_count, own_node;
    int *node_of_rank;       /* in MPI_COMM_WORLD */
    struct peer_node *nodes; /* and one more, for processes that are not of this job */
};

extern struct job job;

/* Like calloc. If memory runs out it ends the job, as MPI itself would. */
void *job_allocate(size_t count, size_t size);

#pragma GCC visibility pop
