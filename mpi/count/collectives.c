/* A collective counts as if each rank sent its part straight to every other rank that needs it.
 * Each rank counts its own end. What a rank keeps for itself is no message. What is received on a
 * node is taken from what was sent there. */
#include "mpi/count/peers.h"
#include "mpi/count/tally.h"

enum way {
    SENT = 1,
    RECEIVED = 2,
    BOTH_WAYS = SENT | RECEIVED
};

/* With `ways` a constant, this leaves only the additions. */
#define INLINE static inline __attribute__((always_inline))

INLINE void tally(struct message_counts *counts, enum way ways, uint64_t messages, uint64_t bytes)
{
    if (ways & SENT)
        tally_sent(counts, messages, bytes);
    if (ways & RECEIVED)
        tally_received(counts, messages, bytes);
}

INLINE void with_many(const uint64_t ranks[REACHES], enum traffic_shape shape, enum way ways,
                      uint64_t bytes)
{
    tally(&job.counts[BETWEEN_NODES][shape], ways, ranks[BETWEEN_NODES], bytes);
    tally(&job.counts[ON_NODE][shape], ways & SENT, ranks[ON_NODE], bytes);
}

INLINE void with_one(const struct peers *peers, int rank, enum traffic_shape shape, enum way ways,
                     uint64_t bytes)
{
    if (node_of(peers, rank) && rank != peers->own)
        tally(&job.counts[peers->nodes[rank]->reach][shape], ways, 1, bytes);
}

INLINE void with_each(const struct peers *peers, enum traffic_shape shape, enum way ways,
                      const int *counts, MPI_Datatype type)
{
    for (int rank = 0; rank < peers->count; rank++)
        with_one(peers, rank, shape, ways, bytes_in(counts[rank], type));
}

HOOK count_bcast(int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    const struct peers *peers = peers_of(comm);
    if (root == peers->as_root)
        with_many(peers->others, ONE_TO_ALL, SENT, bytes_in(count, type));
    else if (root >= 0)
        with_one(peers, root, ONE_TO_ALL, RECEIVED, bytes_in(count, type));
}

HOOK count_scatter(int count, MPI_Datatype type, int in_count, MPI_Datatype in_type, int root,
                   MPI_Comm comm)
{
    const struct peers *peers = peers_of(comm);
    if (root == peers->as_root)
        with_many(peers->others, ONE_TO_ALL, SENT, bytes_in(count, type));
    else if (root >= 0)
        with_one(peers, root, ONE_TO_ALL, RECEIVED, bytes_in(in_count, in_type));
}

HOOK count_scatterv(const int *counts, MPI_Datatype type, int in_count, MPI_Datatype in_type,
                    int root, MPI_Comm comm)
{
    const struct peers *peers = peers_of(comm);
    if (root == peers->as_root)
        with_each(peers, ONE_TO_ALL, SENT, counts, type);
    else if (root >= 0)
        with_one(peers, root, ONE_TO_ALL, RECEIVED, bytes_in(in_count, in_type));
}

HOOK count_gather(int count, MPI_Datatype type, int in_count, MPI_Datatype in_type, int root,
                  MPI_Comm comm)
{
    const struct peers *peers = peers_of(comm);
    if (root == peers->as_root)
        with_many(peers->others, ALL_TO_ONE, RECEIVED, bytes_in(in_count, in_type));
    else if (root >= 0)
        with_one(peers, root, ALL_TO_ONE, SENT, bytes_in(count, type));
}

HOOK count_gatherv(int count, MPI_Datatype type, const int *in_counts, MPI_Datatype in_type,
                   int root, MPI_Comm comm)
{
    const struct peers *peers = peers_of(comm);
    if (root == peers->as_root)
        with_each(peers, ALL_TO_ONE, RECEIVED, in_counts, in_type);
    else if (root >= 0)
        with_one(peers, root, ALL_TO_ONE, SENT, bytes_in(count, type));
}

HOOK count_reduce(int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    const struct peers *peers = peers_of(comm);
    if (root == peers->as_root)
        with_many(peers->others, ALL_TO_ONE, RECEIVED, bytes_in(count, type));
    else if (root >= 0)
        with_one(peers, root, ALL_TO_ONE, SENT, bytes_in(count, type));
}

HOOK count_barrier(MPI_Comm comm)
{
    with_many(peers_of(comm)->others, ALL_TO_ALL, BOTH_WAYS, 0);
}

HOOK count_allreduce(int count, MPI_Datatype type, MPI_Comm comm)
{
    with_many(peers_of(comm)->others, ALL_TO_ALL, BOTH_WAYS, bytes_in(count, type));
}

static __attribute__((noinline)) void between_groups(const struct peers *peers, int count,
                                                     MPI_Datatype type, int in_count,
                                                     MPI_Datatype in_type)
{
    with_many(peers->others, ALL_TO_ALL, SENT, bytes_in(count, type));
    with_many(peers->others, ALL_TO_ALL, RECEIVED, bytes_in(in_count, in_type));
}

/* Only in an intercommunicator can a rank send parts of another size than it receives. */
HOOK count_alltoall(int count, MPI_Datatype type, int in_count, MPI_Datatype in_type, MPI_Comm comm)
{
    const struct peers *peers = peers_of(comm);
    if (peers->own >= 0)
        with_many(peers->others, ALL_TO_ALL, BOTH_WAYS, bytes_in(in_count, in_type));
    else if (peers->count)
        between_groups(peers, count, type, in_count, in_type);
}

HOOK count_allgatherv(const void *buffer, int count, MPI_Datatype type, const int *in_counts,
                      MPI_Datatype in_type, MPI_Comm comm)
{
    const struct peers *peers = peers_of(comm);
    with_each(peers, ALL_TO_ALL, RECEIVED, in_counts, in_type);
    if (buffer != MPI_IN_PLACE)
        with_many(peers->others, ALL_TO_ALL, SENT, bytes_in(count, type));
    else if (peers->own >= 0)
        with_many(peers->others, ALL_TO_ALL, SENT, bytes_in(in_counts[peers->own], in_type));
}

HOOK count_alltoallv(const void *buffer, const int *counts, MPI_Datatype type, const int *in_counts,
                     MPI_Datatype in_type, MPI_Comm comm)
{
    const struct peers *peers = peers_of(comm);
    bool in_place = buffer == MPI_IN_PLACE;
    with_each(peers, ALL_TO_ALL, RECEIVED, in_counts, in_type);
    with_each(peers, ALL_TO_ALL, SENT, in_place ? in_counts : counts, in_place ? in_type : type);
}

HOOK count_alltoallw(const void *buffer, const int *counts, const MPI_Datatype *types,
                     const int *in_counts, const MPI_Datatype *in_types, MPI_Comm comm)
{
    const struct peers *peers = peers_of(comm);
    for (int rank = 0; rank < peers->count; rank++) {
        uint64_t bytes = bytes_in(in_counts[rank], in_types[rank]);
        with_one(peers, rank, ALL_TO_ALL, RECEIVED, bytes);
        with_one(peers, rank, ALL_TO_ALL, SENT,
                 buffer == MPI_IN_PLACE ? bytes : bytes_in(counts[rank], types[rank]));
    }
}

/* In an intercommunicator no rank knows the other group's parts, so these two are not counted. */
HOOK count_reduce_scatter(const int *counts, MPI_Datatype type, MPI_Comm comm)
{
    const struct peers *peers = peers_of(comm);
    if (peers->own < 0)
        return;
    with_each(peers, ALL_TO_ALL, SENT, counts, type);
    with_many(peers->others, ALL_TO_ALL, RECEIVED, bytes_in(counts[peers->own], type));
}

HOOK count_reduce_scatter_block(int count, MPI_Datatype type, MPI_Comm comm)
{
    const struct peers *peers = peers_of(comm);
    if (peers->own >= 0)
        with_many(peers->others, ALL_TO_ALL, BOTH_WAYS, bytes_in(count, type));
}

HOOK count_scan(int count, MPI_Datatype type, MPI_Comm comm)
{
    const struct peers *peers = peers_of(comm);
    const uint64_t below[REACHES] = {peers->others[BETWEEN_NODES] - peers->above[BETWEEN_NODES],
                                     peers->others[ON_NODE] - peers->above[ON_NODE]};
    uint64_t bytes = bytes_in(count, type);
    with_many(peers->above, ALL_TO_ALL, SENT, bytes);
    with_many(below, ALL_TO_ALL, RECEIVED, bytes);
}
