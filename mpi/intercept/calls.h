/* The MPI calls that are intercepted: each one's name, its number of arguments, its hook in
 * mpi/count, and the arguments that the hook is given, by their places in the MPI standard. A
 * nonblocking call begins with the arguments of its blocking form, so the two share a hook. */
#pragma once

#define BOTH_FORMS(X, blocking, nonblocking, arguments, one_more, ...)                             \
    X(blocking, arguments, __VA_ARGS__) X(nonblocking, one_more, __VA_ARGS__)

/* These are counted once they have succeeded, so a hook never meets a bad argument. */
#define COUNTED_CALLS(X)                                                                           \
    X(Init, 2, init, a1)                                                                           \
    X(Init_thread, 4, init, a1)                                                                    \
    BOTH_FORMS(X, Send, Isend, 6, 7, send, a2, a3, a4, a6)                                         \
    BOTH_FORMS(X, Bsend, Ibsend, 6, 7, send, a2, a3, a4, a6)                                       \
    BOTH_FORMS(X, Rsend, Irsend, 6, 7, send, a2, a3, a4, a6)                                       \
    BOTH_FORMS(X, Ssend, Issend, 6, 7, send, a2, a3, a4, a6)                                       \
    X(Sendrecv, 12, send, a2, a3, a4, a11)                                                         \
    X(Sendrecv_replace, 9, send, a2, a3, a4, a8)                                                   \
    X(Send_init, 7, send_init, a2, a3, a4, a6, a7)                                                 \
    X(Bsend_init, 7, send_init, a2, a3, a4, a6, a7)                                                \
    X(Rsend_init, 7, send_init, a2, a3, a4, a6, a7)                                                \
    X(Ssend_init, 7, send_init, a2, a3, a4, a6, a7)                                                \
    X(Start, 1, start, a1)                                                                         \
    X(Startall, 2, startall, a1, a2)                                                               \
    BOTH_FORMS(X, Put, Rput, 8, 9, put, a2, a3, a4, a8)                                            \
    BOTH_FORMS(X, Get, Rget, 8, 9, get, a4, a6, a7, a8)                                            \
    BOTH_FORMS(X, Accumulate, Raccumulate, 9, 10, put, a2, a3, a4, a9)                             \
    BOTH_FORMS(X, Get_accumulate, Rget_accumulate, 12, 13, get_accumulate, a7, a9, a10, a11, a12)  \
    X(Fetch_and_op, 7, fetch_and_op, a3, a4, a6, a7)                                               \
    X(Compare_and_swap, 7, compare_and_swap, a4, a5, a7)                                           \
    BOTH_FORMS(X, Bcast, Ibcast, 5, 6, bcast, a2, a3, a4, a5)                                      \
    BOTH_FORMS(X, Scatter, Iscatter, 8, 9, scatter, a2, a3, a5, a6, a7, a8)                        \
    BOTH_FORMS(X, Scatterv, Iscatterv, 9, 10, scatterv, a2, a4, a6, a7, a8, a9)                    \
    BOTH_FORMS(X, Gather, Igather, 8, 9, gather, a2, a3, a5, a6, a7, a8)                           \
    BOTH_FORMS(X, Gatherv, Igatherv, 9, 10, gatherv, a2, a3, a5, a7, a8, a9)                       \
    BOTH_FORMS(X, Reduce, Ireduce, 7, 8, reduce, a3, a4, a6, a7)                                   \
    BOTH_FORMS(X, Barrier, Ibarrier, 1, 2, barrier, a1)                                            \
    BOTH_FORMS(X, Allreduce, Iallreduce, 6, 7, allreduce, a3, a4, a6)                              \
    BOTH_FORMS(X, Allgather, Iallgather, 7, 8, alltoall, a2, a3, a5, a6, a7)                       \
    BOTH_FORMS(X, Allgatherv, Iallgatherv, 8, 9, allgatherv, a1, a2, a3, a5, a7, a8)               \
    BOTH_FORMS(X, Alltoall, Ialltoall, 7, 8, alltoall, a2, a3, a5, a6, a7)                         \
    BOTH_FORMS(X, Alltoallv, Ialltoallv, 9, 10, alltoallv, a1, a2, a4, a6, a8, a9)                 \
    BOTH_FORMS(X, Alltoallw, Ialltoallw, 9, 10, alltoallw, a1, a2, a4, a6, a8, a9)                 \
    BOTH_FORMS(X, Reduce_scatter, Ireduce_scatter, 6, 7, reduce_scatter, a3, a4, a6)               \
    BOTH_FORMS(X, Reduce_scatter_block, Ireduce_scatter_block, 6, 7, reduce_scatter_block, a3, a4, \
               a6)                                                                                 \
    BOTH_FORMS(X, Scan, Iscan, 6, 7, scan, a3, a4, a6)                                             \
    BOTH_FORMS(X, Exscan, Iexscan, 6, 7, scan, a3, a4, a6)                                         \
    BOTH_FORMS(X, Neighbor_allgather, Ineighbor_allgather, 7, 8, neighbor_alltoall, a2, a3, a7)    \
    BOTH_FORMS(X, Neighbor_allgatherv, Ineighbor_allgatherv, 8, 9, neighbor_alltoall, a2, a3, a8)  \
    BOTH_FORMS(X, Neighbor_alltoall, Ineighbor_alltoall, 7, 8, neighbor_alltoall, a2, a3, a7)      \
    BOTH_FORMS(X, Neighbor_alltoallv, Ineighbor_alltoallv, 9, 10, neighbor_alltoallv, a2, a4, a9)  \
    BOTH_FORMS(X, Neighbor_alltoallw, Ineighbor_alltoallw, 9, 10, neighbor_alltoallw, a2, a4, a9)

/* These end the life of a handle, or of MPI, so their hooks run first. */
#define ENDING_CALLS(X)                                                                            \
    X(Comm_free, 1, comm_free, a1)                                                                 \
    X(Comm_disconnect, 1, comm_free, a1)                                                           \
    X(Win_free, 1, win_free, a1)                                                                   \
    X(Type_free, 1, type_free, a1)                                                                 \
    X(Request_free, 1, request_free, a1)                                                           \
    X(Finalize, 0, finalize, a1)
