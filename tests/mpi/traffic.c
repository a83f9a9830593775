/* An MPI program with known traffic, for four ranks. Its argument names the part to run. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define WORLD MPI_COMM_WORLD
#define THREADS 4

static char out[1 << 16], in[1 << 18];
static int rank, ranks, next, previous, repeats = 1;

/* traffic.F90 does the same. */
static void basic(void)
{
    for (int i = 0; i < repeats; i++) {
        MPI_Request request;
        MPI_Isend(out, 250, MPI_INT, next, 0, WORLD, &request);
        MPI_Recv(in, 4000, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Bcast(out, 512, MPI_DOUBLE, 0, WORLD);
        MPI_Reduce(out, in, 4, MPI_INT, MPI_SUM, ranks - 1, WORLD);
        MPI_Alltoall(out, 25, MPI_INT, in, 25, MPI_INT, WORLD);
    }
}

/* For counting instructions: with `basic`, the calls that have the most arguments or additions. */
static void costly(void)
{
    basic();
    for (int i = 0; i < repeats; i++) {
        MPI_Sendrecv(out, 1, MPI_INT, next, 0, in, 1, MPI_INT, previous, 0, WORLD,
                     MPI_STATUS_IGNORE);
        MPI_Scatter(out, 1, MPI_INT, in, 1, MPI_INT, 0, WORLD);
        MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD);
        MPI_Scan(out, in, 1, MPI_INT, MPI_SUM, WORLD);
    }
}

/* Each rank sends 1 + 2 + 4 + 3 * 8 + 16 + 32 bytes to the next, in 8 messages. */
static void sends(void)
{
    MPI_Request requests[2];
    MPI_Sendrecv(out, 1, MPI_BYTE, next, 0, in, 99, MPI_BYTE, previous, 0, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(out, 2, MPI_BYTE, next, 0, previous, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 99, MPI_BYTE, previous, 0, WORLD, &requests[0]);
    MPI_Ssend(out, 4, MPI_BYTE, next, 0, WORLD);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Send(out, 99, MPI_BYTE, MPI_PROC_NULL, 0, WORLD);
    MPI_Send_init(out, 8, MPI_BYTE, next, 0, WORLD, &requests[0]);
    MPI_Recv_init(in, 99, MPI_BYTE, previous, 0, WORLD, &requests[1]);
    for (int i = 0; i < 3; i++) {
        MPI_Status statuses[2];
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, statuses); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    /* The second type and communicator are likely to get the handles of the first. */
    for (int bytes = 16; bytes <= 32; bytes *= 2) {
        MPI_Datatype type;
        MPI_Comm comm;
        int step = bytes == 16 ? 1 : 3, own = rank * step % 4;
        MPI_Type_vector(bytes, 1, 2, MPI_BYTE, &type);
        MPI_Type_commit(&type);
        MPI_Comm_split(WORLD, 0, own, &comm);
        MPI_Sendrecv(out, 1, type, (own + step) % 4, 0, in, 99, MPI_BYTE, MPI_ANY_SOURCE, 0, comm,
                     MPI_STATUS_IGNORE);
        MPI_Type_free(&type);
        MPI_Comm_free(&comm);
    }
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (MPI_Send(out, 1, MPI_BYTE, 99, 0, WORLD) == MPI_SUCCESS)
        abort();
}

/* Rank 0 puts 100 bytes to rank 2, gets 1,000 from it, and adds 4 there while fetching as many. */
static void one_sided(void)
{
    MPI_Win window;
    void *memory;
    MPI_Win_allocate(4096, 1, MPI_INFO_NULL, WORLD, &memory, &window);
    MPI_Win_fence(0, window);
    if (rank == 0) {
        MPI_Put(out, 100, MPI_BYTE, 2, 0, 100, MPI_BYTE, window);
        MPI_Get(in, 1000, MPI_BYTE, 2, 1000, 1000, MPI_BYTE, window);
        MPI_Fetch_and_op(out, in + 2000, MPI_INT, 2, 3000, MPI_SUM, window);
    }
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

/* Rank N's part has N + 1 bytes. */
static void rooted(void)
{
    const int counts[] = {1, 2, 3, 4}, offsets[] = {0, 4, 8, 12};
    MPI_Scatterv(out, counts, offsets, MPI_BYTE, in, rank + 1, MPI_BYTE, 0, WORLD);
    MPI_Gatherv(out, rank + 1, MPI_BYTE, in, counts, offsets, MPI_BYTE, 0, WORLD);
    MPI_Scatter(out, 100, MPI_BYTE, in, 100, MPI_BYTE, 0, WORLD);
    MPI_Gather(out, 100, MPI_BYTE, in, 100, MPI_BYTE, 0, WORLD);
}

static void all_to_all(void)
{
    const int counts[] = {1, 2, 3, 4}, offsets[] = {0, 4, 8, 12};
    const int own[] = {rank + 1, rank + 1, rank + 1, rank + 1};
    const MPI_Datatype types[] = {MPI_BYTE, MPI_BYTE, MPI_BYTE, MPI_BYTE};
    MPI_Request request;
    MPI_Ibarrier(WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
    MPI_Allreduce(out, in, 1000, MPI_BYTE, MPI_BOR, WORLD);
    MPI_Allgather(out, 100, MPI_BYTE, in, 100, MPI_BYTE, WORLD);
    MPI_Reduce_scatter_block(out, in, 50, MPI_BYTE, MPI_BOR, WORLD);
    MPI_Scan(out, in, 10000, MPI_BYTE, MPI_BOR, WORLD);
    /* In these three, rank N gets N + 1 bytes from each. In the last, it sends as many to each. */
    MPI_Alltoallv(out, counts, offsets, MPI_BYTE, in, own, offsets, MPI_BYTE, WORLD);
    MPI_Alltoallw(out, counts, offsets, types, in, own, offsets, types, WORLD);
    MPI_Reduce_scatter(out, in, counts, MPI_BYTE, MPI_BOR, WORLD);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, offsets, MPI_BYTE, WORLD);
}

/* Neighbours in a line exchange 10 bytes. Rank 0 broadcasts 100 to the group of ranks 2 and 3. */
static void groups(void)
{
    MPI_Comm line, half, between;
    MPI_Cart_create(WORLD, 1, (int[]){4}, (int[]){0}, 0, &line);
    MPI_Neighbor_alltoall(out, 10, MPI_BYTE, in, 10, MPI_BYTE, line);
    MPI_Comm_split(WORLD, rank / 2, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank < 2 ? 2 : 0, 0, &between);
    MPI_Bcast(out, 100, MPI_BYTE, rank == 0 ? MPI_ROOT : rank == 1 ? MPI_PROC_NULL : 0, between);
}

static void *send_to_self(void *comm)
{
    char byte = 0;
    for (int i = 0; i < 5000; i++)
        MPI_Sendrecv_replace(&byte, 1, MPI_BYTE, 0, 0, 0, 0, *(MPI_Comm *)comm, MPI_STATUS_IGNORE);
    return NULL;
}

static void threads(void)
{
    pthread_t each[THREADS];
    MPI_Comm comms[THREADS];
    for (int i = 0; i < THREADS; i++) {
        MPI_Comm_dup(MPI_COMM_SELF, &comms[i]);
        pthread_create(&each[i], NULL, send_to_self, &comms[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(each[i], NULL);
}

/* The program's second argument is the limit in bytes. */
static void limit_files(void)
{
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)repeats, (rlim_t)repeats});
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {{"basic", basic},     {"sends", sends},           {"one_sided", one_sided},
                 {"rooted", rooted},   {"all_to_all", all_to_all}, {"groups", groups},
                 {"threads", threads}, {"costly", costly},         {"limit_files", limit_files}};
    int provided;
    if (strcmp(argv[1], "threads") == 0)
        MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    else
        MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    next = (rank + 1) % ranks;
    previous = (rank + ranks - 1) % ranks;
    repeats = argc > 2 ? atoi(argv[2]) : 1;
    for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); i++)
        if (strcmp(argv[1], parts[i].name) == 0)
            parts[i].run();
    return MPI_Finalize();
}
