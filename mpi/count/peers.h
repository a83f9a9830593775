/* The ranks that a communicator or a window reaches, and the size of a datatype. */
#pragma once

#include "mpi/count/handles.h"
#include "mpi/count/job.h"

#pragma GCC visibility push(hidden)

/* For an intercommunicator these are the ranks of its remote group. */
struct peers {
    int count;   /* 0 while the job is not running */
    int own;     /* this rank among them, or -1 */
    int as_root; /* what it passes to be the root: in an intercommunicator, MPI_ROOT */
    uint64_t others[REACHES], above[REACHES]; /* all but this rank; those of a higher rank */
    int neighbor_count;                       /* of a communicator with a topology: */
    int *neighbors;                           /* the ranks that it sends to */
    struct peer_node *nodes[];                /* by rank */
};

extern struct handle_table known_comms, known_types;

const struct peers *peers_learn_comm(MPI_Comm comm);
const struct peers *peers_of_window(MPI_Win window);
uint64_t peers_learn_type(MPI_Datatype type);

static inline const struct peers *peers_of(MPI_Comm comm)
{
    const struct handle_entry *entry = handles_find(&known_comms, (uintptr_t)comm);
    return __builtin_expect(entry != NULL, 1) ? entry->object : peers_learn_comm(comm);
}

/* With a count of 0, the type may be MPI_DATATYPE_NULL. */
static inline uint64_t bytes_in(int count, MPI_Datatype type)
{
    const struct handle_entry *entry = handles_find(&known_types, (uintptr_t)type);
    if (__builtin_expect(entry != NULL, 1))
        return (unsigned)count * entry->bytes;
    return count ? (unsigned)count * peers_learn_type(type) : 0;
}

/* NULL for MPI_PROC_NULL, which is negative in both MPIs. */
static inline struct peer_node *node_of(const struct peers *peers, int rank)
{
    return (unsigned)rank < (unsigned)peers->count ? peers->nodes[rank] : NULL;
}

#pragma GCC visibility pop
