/* Another profiling tool, which counts broadcasts. */
#include <mpi.h>
#include <stdio.h>

static int broadcasts;

int MPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm)
{
    broadcasts++;
    return PMPI_Bcast(buffer, count, datatype, root, comm);
}

int MPI_Finalize(void)
{
    fprintf(stderr, "the tool saw %d\n", broadcasts);
    return PMPI_Finalize();
}
