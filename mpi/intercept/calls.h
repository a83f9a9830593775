/* The MPI calls that are intercepted: each one's name, its number of arguments, and the function
 * of mpi/count that is given those arguments. A nonblocking call begins with the arguments of its
 * blocking form, so the two share a function. */
#pragma once

#define BOTH_FORMS(X, blocking, nonblocking, arguments, one_more, hook)                            \
    X(blocking, arguments, hook) X(nonblocking, one_more, hook)

/* These are counted once they have succeeded, so a hook never meets a bad argument. */
#define COUNTED_CALLS(X)                                                                           \
    X(Init, 2, init)                                                                               \
    X(Init_thread, 4, init)                                                                        \
    BOTH_FORMS(X, Send, Isend, 6, 7, send)                                                         \
    BOTH_FORMS(X, Bsend, Ibsend, 6, 7, send)                                                       \
    BOTH_FORMS(X, Rsend, Irsend, 6, 7, send)                                                       \
    BOTH_FORMS(X, Ssend, Issend, 6, 7, send)                                                       \
    X(Sendrecv, 12, sendrecv)                                                                      \
    X(Sendrecv_replace, 9, sendrecv_replace)                                                       \
    X(Send_init, 7, send_init)                                                                     \
    X(Bsend_init, 7, send_init)                                                                    \
    X(Rsend_init, 7, send_init)                                                                    \
    X(Ssend_init, 7, send_init)                                                                    \
    X(Start, 1, start)                                                                             \
    X(Startall, 2, startall)                                                                       \
    BOTH_FORMS(X, Put, Rput, 8, 9, put)                                                            \
    BOTH_FORMS(X, Get, Rget, 8, 9, get)                                                            \
    BOTH_FORMS(X, Accumulate, Raccumulate, 9, 10, accumulate)                                      \
    BOTH_FORMS(X, Get_accumulate, Rget_accumulate, 12, 13, get_accumulate)                         \
    X(Fetch_and_op, 7, fetch_and_op)                                                               \
    X(Compare_and_swap, 7, compare_and_swap)                                                       \
    BOTH_FORMS(X, Bcast, Ibcast, 5, 6, bcast)                                                      \
    BOTH_FORMS(X, Scatter, Iscatter, 8, 9, scatter)                                                \
    BOTH_FORMS(X, Scatterv, Iscatterv, 9, 10, scatterv)                                            \
    BOTH_FORMS(X, Gather, Igather, 8, 9, gather)                                                   \
    BOTH_FORMS(X, Gatherv, Igatherv, 9, 10, gatherv)                                               \
    BOTH_FORMS(X, Reduce, Ireduce, 7, 8, reduce)                                                   \
    BOTH_FORMS(X, Barrier, Ibarrier, 1, 2, barrier)                                                \
    BOTH_FORMS(X, Allreduce, Iallreduce, 6, 7, allreduce)                                          \
    BOTH_FORMS(X, Allgather, Iallgather, 7, 8, alltoall)                                           \
    BOTH_FORMS(X, Allgatherv, Iallgatherv, 8, 9, allgatherv)                                       \
    BOTH_FORMS(X, Alltoall, Ialltoall, 7, 8, alltoall)                                             \
    BOTH_FORMS(X, Alltoallv, Ialltoallv, 9, 10, alltoallv)                                         \
    BOTH_FORMS(X, Alltoallw, Ialltoallw, 9, 10, alltoallw)                                         \
    BOTH_FORMS(X, Reduce_scatter, Ireduce_scatter, 6, 7, reduce_scatter)                           \
    BOTH_FORMS(X, Reduce_scatter_block, Ireduce_scatter_block, 6, 7, reduce_scatter_block)         \
    BOTH_FORMS(X, Scan, Iscan, 6, 7, scan)                                                         \
    BOTH_FORMS(X, Exscan, Iexscan, 6, 7, scan)                                                     \
    BOTH_FORMS(X, Neighbor_allgather, Ineighbor_allgather, 7, 8, neighbor_alltoall)                \
    BOTH_FORMS(X, Neighbor_allgatherv, Ineighbor_allgatherv, 8, 9, neighbor_allgatherv)            \
    BOTH_FORMS(X, Neighbor_alltoall, Ineighbor_alltoall, 7, 8, neighbor_alltoall)                  \
    BOTH_FORMS(X, Neighbor_alltoallv, Ineighbor_alltoallv, 9, 10, neighbor_alltoallv)              \
    BOTH_FORMS(X, Neighbor_alltoallw, Ineighbor_alltoallw, 9, 10, neighbor_alltoallw)

/* These end the life of a handle, or of MPI, so their hooks run first. */
#define ENDING_CALLS(X)                                                                            \
    X(Comm_free, 1, comm_free)                                                                     \
    X(Comm_disconnect, 1, comm_free)                                                               \
    X(Win_free, 1, win_free)                                                                       \
    X(Type_free, 1, type_free)                                                                     \
    X(Request_free, 1, request_free)                                                               \
    X(Finalize, 0, finalize)
