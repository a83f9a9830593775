#include "mpi/count/peers.h"

#include <stdlib.h>

struct handle_table known_comms, known_types;
static struct handle_table known_windows;
/* A program that uses MPI sessions may communicate with no MPI_Init. */
static const struct peers nobody = {.own = -1, .as_root = MPI_ROOT};

static void place_ranks(struct peers *peers, MPI_Group group)
{
    size_t count = (size_t)peers->count;
    int *ranks = job_allocate(2 * count, sizeof(*ranks)), *in_world = ranks + count;
    MPI_Group world;
    for (int rank = 0; rank < peers->count; rank++)
        ranks[rank] = rank;
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    PMPI_Group_translate_ranks(group, peers->count, ranks, world, in_world);
    PMPI_Group_free(&world);
    for (int rank = 0; rank < peers->count; rank++) {
        bool is_ours = in_world[rank] != MPI_UNDEFINED;
        peers->nodes[rank] =
            &job.nodes[is_ours ? job.node_of_rank[in_world[rank]] : job.node_count];
        peers->others[peers->nodes[rank]->reach] += rank != peers->own;
        peers->above[peers->nodes[rank]->reach] += rank > peers->own;
    }
    free(ranks);
}

/* Frees the group. */
static struct peers *peers_in(MPI_Group group)
{
    int count, own;
    PMPI_Group_size(group, &count);
    PMPI_Group_rank(group, &own);
    struct peers *peers =
        job_allocate(1, sizeof(*peers) + (size_t)count * sizeof(struct peer_node *));
    peers->count = count;
    peers->own = own == MPI_UNDEFINED ? -1 : own;
    peers->as_root = own == MPI_UNDEFINED ? MPI_ROOT : own;
    place_ranks(peers, group);
    PMPI_Group_free(&group);
    return peers;
}

static int *make_neighbors(struct peers *peers, int count, int spare)
{
    peers->neighbor_count = count;
    return peers->neighbors = job_allocate((size_t)count + (size_t)spare, sizeof(int));
}

static void find_neighbors(struct peers *peers, MPI_Comm comm)
{
    int topology, count, sources, weighted, *to;
    PMPI_Topo_test(comm, &topology);
    if (topology == MPI_CART) {
        PMPI_Cartdim_get(comm, &count);
        to = make_neighbors(peers, 2 * count, 0);
        for (int dimension = 0; dimension < count; dimension++, to += 2)
            PMPI_Cart_shift(comm, dimension, 1, &to[0], &to[1]);
    } else if (topology == MPI_GRAPH) {
        PMPI_Graph_neighbors_count(comm, peers->own, &count);
        PMPI_Graph_neighbors(comm, peers->own, count, make_neighbors(peers, count, 0));
    } else if (topology == MPI_DIST_GRAPH) {
        PMPI_Dist_graph_neighbors_count(comm, &sources, &count, &weighted);
        /* The sources and the weights are of no use here, but need room. */
        to = make_neighbors(peers, count, sources + count);
        PMPI_Dist_graph_neighbors(comm, sources, to + count, to + count, count, to, to + count);
    }
}

const struct peers *peers_learn_comm(MPI_Comm comm)
{
    MPI_Group group;
    int is_inter;
    if (!job.running)
        return &nobody;
    PMPI_Comm_test_inter(comm, &is_inter);
    (is_inter ? PMPI_Comm_remote_group : PMPI_Comm_group)(comm, &group);
    struct peers *peers = peers_in(group);
    find_neighbors(peers, comm);
    handles_add(&known_comms, (uintptr_t)comm, 0, peers);
    return peers;
}

const struct peers *peers_of_window(MPI_Win window)
{
    const struct handle_entry *entry = handles_find(&known_windows, (uintptr_t)window);
    MPI_Group group;
    if (entry || !job.running)
        return entry ? entry->object : &nobody;
    PMPI_Win_get_group(window, &group);
    struct peers *peers = peers_in(group);
    handles_add(&known_windows, (uintptr_t)window, 0, peers);
    return peers;
}

uint64_t peers_learn_type(MPI_Datatype type)
{
    MPI_Count bytes;
    PMPI_Type_size_x(type, &bytes);
    handles_add(&known_types, (uintptr_t)type, (uint64_t)bytes, NULL);
    return (uint64_t)bytes;
}

static void free_peers(void *peers)
{
    free(((struct peers *)peers)->neighbors);
    free(peers);
}

HOOK count_comm_free(const MPI_Comm *comm)
{
    if (comm)
        handles_remove(&known_comms, (uintptr_t)*comm, free_peers);
}

HOOK count_win_free(const MPI_Win *window)
{
    if (window)
        handles_remove(&known_windows, (uintptr_t)*window, free_peers);
}

HOOK count_type_free(const MPI_Datatype *type)
{
    if (type)
        handles_remove(&known_types, (uintptr_t)*type, NULL);
}
