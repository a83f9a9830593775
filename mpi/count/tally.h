/* Adding messages to counts. Threads of a rank share the counts, so each addition is atomic. It
 * needs no ordering, since the program must join its threads' work before MPI_Finalize. */
#pragma once

#include "mpi/format/record.h"

static inline unsigned size_class_of(uint64_t bytes)
{
    return 63 ^ (unsigned)__builtin_clzll(2 * bytes + 1);
}

static inline void tally_sent(struct message_counts *counts, uint64_t messages, uint64_t bytes)
{
    __atomic_fetch_add(&counts->sent_by_size[size_class_of(bytes)], messages, __ATOMIC_RELAXED);
    __atomic_fetch_add(&counts->sent_bytes, messages * bytes, __ATOMIC_RELAXED);
}

static inline void tally_received(struct message_counts *counts, uint64_t messages, uint64_t bytes)
{
    __atomic_fetch_add(&counts->received, messages, __ATOMIC_RELAXED);
    __atomic_fetch_add(&counts->received_bytes, messages * bytes, __ATOMIC_RELAXED);
}
