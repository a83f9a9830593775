/* What an MPI job hands to rds-info --traffic --mpi: one record for each node, in the host's byte
 * order. The file lasts only as long as the job, so this is not a stored format. */
#pragma once

#include <stdint.h>

/* Names the file. Open MPI passes to other nodes only the variables that begin with OMPI_. */
#define RECORD_FILE_VARIABLE "OMPI_URDS_MPI_RECORDS"
#define RECORD_MAGIC UINT64_C(0x757264736d706901)
#define RECORD_HOST_TEXT 72
/* Class 0 is for empty messages, and class N for those of at least 2^(N-1) bytes and fewer than
 * twice as many. */
#define SIZE_CLASSES 64

enum traffic_shape {
    ONE_TO_ONE,
    ONE_TO_ALL,
    ALL_TO_ONE,
    ALL_TO_ALL,
    SHAPES
};

enum traffic_reach {
    BETWEEN_NODES,
    ON_NODE,
    REACHES
};

/* Every member is a 64-bit count, so that MPI can sum these as arrays. */
struct message_counts {
    uint64_t sent_by_size[SIZE_CLASSES];
    uint64_t sent_bytes, received, received_bytes;
};

struct node_record {
    uint64_t magic;
    char host[RECORD_HOST_TEXT];
    uint64_t ranks;
    struct message_counts counts[REACHES][SHAPES];
};

static inline void message_counts_add(struct message_counts *to, const struct message_counts *more)
{
    for (int size = 0; size < SIZE_CLASSES; size++)
        to->sent_by_size[size] += more->sent_by_size[size];
    to->sent_bytes += more->sent_bytes;
    to->received += more->received;
    to->received_bytes += more->received_bytes;
}

static inline uint64_t message_counts_sent(const struct message_counts *counts)
{
    uint64_t sent = 0;
    for (unsigned size = 0; size < SIZE_CLASSES; size++)
        sent += counts->sent_by_size[size];
    return sent;
}
