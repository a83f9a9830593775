! The part "basic" of traffic.c. BINDING chooses one of Fortran's three: 1, 2 or 3.
program traffic
#if BINDING == 2
    use mpi
#elif BINDING == 3
    use mpi_f08
#endif
    implicit none
#if BINDING == 1
    include 'mpif.h'
#endif
#if BINDING == 3
    type(MPI_Request) :: request
#else
    integer :: request
#endif
    integer :: rank, error, out(4000) = 0, in(4000)

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Isend(out, 250, MPI_INTEGER, mod(rank + 1, 4), 0, MPI_COMM_WORLD, request, error)
    call MPI_Recv(in, 4000, MPI_INTEGER, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    call MPI_Bcast(out, 1024, MPI_INTEGER, 0, MPI_COMM_WORLD, error)
    call MPI_Reduce(out, in, 4, MPI_INTEGER, MPI_SUM, 3, MPI_COMM_WORLD, error)
    call MPI_Alltoall(out, 25, MPI_INTEGER, in, 25, MPI_INTEGER, MPI_COMM_WORLD, error)
    call MPI_Finalize(error)
end program
