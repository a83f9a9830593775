/* --traffic --mpi: has a command's MPI programs count their messages, and collects the counts. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "mpi/format/record.h"

#define MPI_MAX_RECORDS 32768U

struct mpi_job {
    char path[PATH_MAX];
    struct node_record *nodes; /* one for each host, in the order of their names */
    size_t count;
};

/* Sets up the environment for the command. Failures of these two are reported on stderr. */
bool mpi_job_begin(struct mpi_job *job);
/* Reads the counts and removes their file. The caller frees `nodes`. */
bool mpi_job_end(struct mpi_job *job);
