/* The counts of an MPI job, as rows of JSON and as text. */
#pragma once

#include "common/output/jsonl.h"
#include "info/traffic/mpi_job.h"
#include "info/traffic/traffic_rows.h"
#include "info/view/settings.h"

/* Two rows for each node: its traffic with other nodes, and that which stayed on it. */
void mpi_rows_write(const struct mpi_job *job, int64_t length_ns, struct jsonl *json);
void mpi_rows_print(const struct mpi_job *job, const struct info_options *options);
