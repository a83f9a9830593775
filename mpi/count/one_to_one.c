/* Sends, one-sided transfers, and exchanges with neighbours. */
#include "mpi/count/peers.h"
#include "mpi/count/tally.h"

static struct handle_table persistent_sends;

static inline void send_to(struct peer_node *node, uint64_t bytes)
{
    if (!node)
        return;
    tally_sent(node->ours, 1, bytes);
    tally_received(&node->theirs, 1, bytes);
}

static inline void fetch_from(struct peer_node *node, uint64_t bytes)
{
    if (!node)
        return;
    tally_sent(&node->theirs, 1, bytes);
    tally_received(node->ours, 1, bytes);
}

HOOK count_send(int count, MPI_Datatype type, int to, MPI_Comm comm)
{
    send_to(node_of(peers_of(comm), to), bytes_in(count, type));
}

HOOK count_send_init(int count, MPI_Datatype type, int to, MPI_Comm comm,
                     const MPI_Request *request)
{
    handles_add(&persistent_sends, (uintptr_t)*request, bytes_in(count, type),
                node_of(peers_of(comm), to));
}

HOOK count_request_free(const MPI_Request *request)
{
    if (request)
        handles_remove(&persistent_sends, (uintptr_t)*request, NULL);
}

HOOK count_start(const MPI_Request *request)
{
    const struct handle_entry *send = handles_find(&persistent_sends, (uintptr_t)*request);
    if (send)
        send_to(send->object, send->bytes);
}

HOOK count_startall(int count, const MPI_Request *requests)
{
    for (int i = 0; i < count; i++)
        count_start(&requests[i]);
}

HOOK count_put(int count, MPI_Datatype type, int target, MPI_Win window)
{
    send_to(node_of(peers_of_window(window), target), bytes_in(count, type));
}

HOOK count_get(int target, int target_count, MPI_Datatype target_type, MPI_Win window)
{
    fetch_from(node_of(peers_of_window(window), target), bytes_in(target_count, target_type));
}

static inline void swap_with(struct peer_node *node, uint64_t bytes, uint64_t operands)
{
    if (operands)
        send_to(node, operands * bytes);
    fetch_from(node, bytes);
}

HOOK count_get_accumulate(int target, int target_count, MPI_Datatype target_type, MPI_Op op,
                          MPI_Win window)
{
    swap_with(node_of(peers_of_window(window), target), bytes_in(target_count, target_type),
              op != MPI_NO_OP);
}

HOOK count_fetch_and_op(MPI_Datatype type, int target, MPI_Op op, MPI_Win window)
{
    swap_with(node_of(peers_of_window(window), target), bytes_in(1, type), op != MPI_NO_OP);
}

HOOK count_compare_and_swap(MPI_Datatype type, int target, MPI_Win window)
{
    swap_with(node_of(peers_of_window(window), target), bytes_in(1, type), 2);
}

HOOK count_neighbor_alltoall(int count, MPI_Datatype type, MPI_Comm comm)
{
    const struct peers *peers = peers_of(comm);
    for (int i = 0; i < peers->neighbor_count; i++)
        send_to(node_of(peers, peers->neighbors[i]), bytes_in(count, type));
}

HOOK count_neighbor_alltoallv(const int *counts, MPI_Datatype type, MPI_Comm comm)
{
    const struct peers *peers = peers_of(comm);
    for (int i = 0; i < peers->neighbor_count; i++)
        send_to(node_of(peers, peers->neighbors[i]), bytes_in(counts[i], type));
}

HOOK count_neighbor_alltoallw(const int *counts, const MPI_Datatype *types, MPI_Comm comm)
{
    const struct peers *peers = peers_of(comm);
    for (int i = 0; i < peers->neighbor_count; i++)
        send_to(node_of(peers, peers->neighbors[i]), bytes_in(counts[i], types[i]));
}
