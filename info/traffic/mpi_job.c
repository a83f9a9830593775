#include "info/traffic/mpi_job.h"

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/cli/private_files.h"

#define OPEN_MPI_AGENT "OMPI_MCA_orte_fork_agent"

/* The current folder is the one that a job's nodes most likely share. */
static bool make_file(struct mpi_job *job)
{
    char current[PATH_MAX - 32];
    const char *folder =
        access(".", W_OK) == 0 && getcwd(current, sizeof(current)) ? current : P_tmpdir;
    snprintf(job->path, sizeof(job->path), "%s/.urds-mpi-XXXXXX", folder);
    int fd = mkostemp(job->path, O_CLOEXEC);
    if (fd < 0)
        warn("cannot make a file for the MPI counts in %s", folder);
    return fd >= 0 && close(fd) == 0;
}

static bool set_open_mpi_agent(const char *script)
{
    const char *other = getenv(OPEN_MPI_AGENT);
    char *agent;
    if (asprintf(&agent, "%s%s%s", other ?: "", other ? " " : "", script) < 0)
        return false;
    bool is_set = setenv(OPEN_MPI_AGENT, agent, 1) == 0;
    free(agent);
    return is_set;
}

bool mpi_job_begin(struct mpi_job *job)
{
    char library[PATH_MAX], script[PATH_MAX];
    *job = (struct mpi_job){0};
    if (!private_file_find("liburds-mpi.so", library) || !private_file_find("start-rank", script)) {
        warnx("--mpi needs %s and the files beside it: install the headers of Open MPI or MPICH, "
              "and pkg-config, then build urds again",
              library);
        return false;
    }
    if (!private_file_preload(library) || !make_file(job))
        return false;
    if (set_open_mpi_agent(script) && setenv(RECORD_FILE_VARIABLE, job->path, 1) == 0)
        return true;
    warn("cannot set up the command's environment");
    unlink(job->path);
    return false;
}

static bool are_sound(const struct mpi_job *job)
{
    for (size_t i = 0; i < job->count; i++)
        if (job->nodes[i].magic != RECORD_MAGIC || !memchr(job->nodes[i].host, 0, RECORD_HOST_TEXT))
            return false;
    return true;
}

static bool read_records(struct mpi_job *job, int fd)
{
    struct stat about;
    if (fstat(fd, &about) < 0 || !S_ISREG(about.st_mode))
        return false;
    size_t bytes = (size_t)about.st_size;
    job->count = bytes / sizeof(*job->nodes);
    if (bytes % sizeof(*job->nodes) || job->count > MPI_MAX_RECORDS)
        return false;
    job->nodes = calloc(job->count + 1, sizeof(*job->nodes));
    return job->nodes && read(fd, job->nodes, bytes) == (ssize_t)bytes && are_sound(job);
}

static int by_host(const void *first, const void *second)
{
    return strverscmp(((const struct node_record *)first)->host,
                      ((const struct node_record *)second)->host);
}

/* A script may have run several MPI programs. */
static void merge_hosts(struct mpi_job *job)
{
    size_t kept = 0;
    qsort(job->nodes, job->count, sizeof(*job->nodes), by_host);
    for (size_t i = 1; i < job->count; i++) {
        struct node_record *last = &job->nodes[kept], *more = &job->nodes[i];
        if (by_host(last, more) != 0) {
            job->nodes[++kept] = *more;
            continue;
        }
        last->ranks = MAX(last->ranks, more->ranks);
        for (enum traffic_reach reach = 0; reach < REACHES; reach++)
            for (enum traffic_shape shape = 0; shape < SHAPES; shape++)
                message_counts_add(&last->counts[reach][shape], &more->counts[reach][shape]);
    }
    job->count = kept + 1;
}

bool mpi_job_end(struct mpi_job *job)
{
    int fd = open(job->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    bool is_read = fd >= 0 && read_records(job, fd);
    if (fd >= 0)
        close(fd);
    unlink(job->path);
    if (!is_read) {
        job->count = 0;
        warnx("the MPI counts in %s were removed, damaged or not written in full, or are of more "
              "than %u nodes in all the command's programs; check the free space there, and that "
              "every node has this version of urds",
              job->path, MPI_MAX_RECORDS);
    } else if (!job->count) {
        warnx("no MPI counts arrived. The program must reach MPI_Finalize, and use the shared "
              "library of an Open MPI or MPICH that urds was built for. If no rank runs on this "
              "host, start the command in a writable folder that the nodes share");
    } else {
        merge_hosts(job);
    }
    return job->count > 0;
}
