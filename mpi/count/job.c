#include "mpi/count/job.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/base/hash.h"

#define GREETING_TIMEOUT_S 60
#define WORDS_IN(object) ((int)(sizeof(object) / sizeof(uint64_t)))

struct job job;

/* This rank may be on another node than rds-info, so it has only the job's own stderr. */
static void end_job(const char *reason)
{
    struct utsname system;
    uname(&system);
    fprintf(stderr, "rds-info --mpi, on %s: %s\n", system.nodename, reason);
    PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    abort();
}

void *job_allocate(size_t count, size_t size)
{
    void *memory = calloc(count ?: 1, size);
    if (!memory)
        end_job("out of memory for counting the job's messages");
    return memory;
}

static int by_value(const void *first, const void *second)
{
    uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

/* A rank that lacks this library never joins in. The exchange cannot be cancelled, and left open it
 * would be matched with one of the program's, so the job cannot go on. */
static void exchange_hosts(uint64_t own, uint64_t *hosts)
{
    MPI_Request request;
    double deadline_s = PMPI_Wtime() + GREETING_TIMEOUT_S;
    PMPI_Iallgather(&own, 1, MPI_UINT64_T, hosts, 1, MPI_UINT64_T, MPI_COMM_WORLD, &request);
    for (int done = 0; !done; usleep(100)) {
        PMPI_Test(&request, &done, MPI_STATUS_IGNORE);
        if (!done && PMPI_Wtime() > deadline_s)
            end_job(
                "some rank has not begun counting after 60 s: install urds at the same path on "
                "every node, and have the launcher pass on LD_PRELOAD and " RECORD_FILE_VARIABLE);
    }
}

static void number_nodes(const uint64_t *hosts)
{
    size_t ranks = (size_t)job.rank_count, nodes = 0;
    uint64_t *sorted = memcpy(job_allocate(ranks, sizeof(*sorted)), hosts, ranks * sizeof(*sorted));
    qsort(sorted, ranks, sizeof(*sorted), by_value);
    for (size_t i = 0; i < ranks; i++)
        if (!nodes || sorted[i] != sorted[nodes - 1])
            sorted[nodes++] = sorted[i];
    job.node_count = (int)nodes;
    job.node_of_rank = job_allocate(ranks, sizeof(*job.node_of_rank));
    for (size_t i = 0; i < ranks; i++)
        job.node_of_rank[i] =
            (int)((uint64_t *)bsearch(&hosts[i], sorted, nodes, sizeof(*sorted), by_value) -
                  sorted);
    free(sorted);
}

HOOK count_init(void)
{
    struct utsname system;
    int rank;
    uname(&system);
    PMPI_Comm_size(MPI_COMM_WORLD, &job.rank_count);
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    uint64_t *hosts = job_allocate((size_t)job.rank_count, sizeof(*hosts));
    exchange_hosts(hash_text(system.nodename, false), hosts);
    number_nodes(hosts);
    free(hosts);
    job.own_node = job.node_of_rank[rank];
    job.nodes = job_allocate((size_t)job.node_count + 1, sizeof(*job.nodes));
    for (int node = 0; node <= job.node_count; node++) {
        job.nodes[node].reach = node == job.own_node ? ON_NODE : BETWEEN_NODES;
        job.nodes[node].ours = &job.counts[job.nodes[node].reach][ONE_TO_ONE];
    }
    job.running = true;
}

static void sum_over(MPI_Comm ranks, void *words, int count)
{
    PMPI_Allreduce(MPI_IN_PLACE, words, count, MPI_UINT64_T, MPI_SUM, ranks);
}

static void make_record(MPI_Comm node, struct node_record *record)
{
    struct message_counts *by_others = job_allocate((size_t)job.node_count, sizeof(*by_others));
    struct utsname system;
    int ranks;
    uname(&system);
    PMPI_Comm_size(node, &ranks);
    *record = (struct node_record){.magic = RECORD_MAGIC, .ranks = (uint64_t)ranks};
    snprintf(record->host, sizeof(record->host), "%s", system.nodename);
    message_counts_add(&job.counts[ON_NODE][ONE_TO_ONE], &job.nodes[job.own_node].theirs);
    memcpy(record->counts, job.counts, sizeof(record->counts));
    sum_over(node, record->counts, WORDS_IN(record->counts));
    for (enum traffic_shape shape = 0; shape < SHAPES; shape++) {
        struct message_counts *on_node = &record->counts[ON_NODE][shape];
        on_node->received = message_counts_sent(on_node);
        on_node->received_bytes = on_node->sent_bytes;
    }
    for (int other = 0; other < job.node_count; other++)
        if (other != job.own_node)
            by_others[other] = job.nodes[other].theirs;
    sum_over(MPI_COMM_WORLD, by_others, job.node_count * WORDS_IN(*by_others));
    message_counts_add(&record->counts[BETWEEN_NODES][ONE_TO_ONE], &by_others[job.own_node]);
    free(by_others);
}

/* rds-info would take the whole records of a failed write, or those of an earlier program, for all
 * that there are. It refuses a file with one odd byte, whatever is appended later. */
static void append_records(int fd, const struct node_record *records, size_t bytes)
{
    ssize_t written = write(fd, records, bytes);
    if (written == (ssize_t)bytes)
        return;
    fprintf(stderr, "rds-info --mpi: cannot write the job's counts: %s\n",
            written < 0 ? strerror(errno) : "only a part fits; check the disk and `ulimit -f`");
    if (ftruncate(fd, 1) < 0)
        perror("rds-info --mpi: the counts that follow lack some nodes");
}

/* The file is on rds-info's node or on a shared file system, so any one rank that finds it writes
 * for all. If none does, rds-info says that it has no counts. */
static void write_records(MPI_Comm writers, const char *path, const struct node_record *record)
{
    int rank, count, fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW);
    PMPI_Comm_rank(writers, &rank);
    PMPI_Comm_size(writers, &count);
    int writer = fd < 0 ? INT_MAX : rank;
    PMPI_Allreduce(MPI_IN_PLACE, &writer, 1, MPI_INT, MPI_MIN, writers);
    struct node_record *all = rank == writer ? job_allocate((size_t)count, sizeof(*all)) : NULL;
    if (writer != INT_MAX)
        PMPI_Gather(record, sizeof(*record), MPI_BYTE, all, sizeof(*record), MPI_BYTE, writer,
                    writers);
    if (all)
        append_records(fd, all, (size_t)count * sizeof(*all));
    free(all);
    if (fd >= 0)
        close(fd);
}

/* Returns a colour for MPI_Comm_split: the first rank that has the same path. A hash that was cut
 * to the 31 bits of a colour would confuse two paths in 2% of jobs with 10,000 of them. */
static int colour_of_path(const char *path)
{
    uint64_t own = hash_text(path, false);
    uint64_t *all = job_allocate((size_t)job.rank_count, sizeof(*all));
    int first = 0;

    PMPI_Allgather(&own, 1, MPI_UINT64_T, all, 1, MPI_UINT64_T, MPI_COMM_WORLD);
    while (first < job.rank_count && all[first] != own)
        first++;
    free(all);
    return first;
}

/* One rds-info may have started the whole job, or each rank may have its own. Each gets the records
 * of the nodes on which its ranks ran, from the first of those ranks on each node. */
HOOK count_finalize(void)
{
    const char *path = getenv(RECORD_FILE_VARIABLE) ?: "";
    int place;
    MPI_Comm node, same_file, writers;
    struct node_record record;
    if (!job.running)
        return;
    job.running = false;
    PMPI_Comm_split(MPI_COMM_WORLD, job.own_node, 0, &node);
    make_record(node, &record);
    int file = colour_of_path(path);
    PMPI_Comm_split(node, file, 0, &same_file);
    PMPI_Comm_rank(same_file, &place);
    PMPI_Comm_split(MPI_COMM_WORLD, place ? MPI_UNDEFINED : file, 0, &writers);
    if (!place) {
        write_records(writers, path, &record);
        PMPI_Comm_free(&writers);
    }
    PMPI_Comm_free(&same_file);
    PMPI_Comm_free(&node);
}
