/* How a writer notifies a reader that is not polling its ring.
 *
 * The reader shares a page with its peers, in which each link has one bit, its doorbell. The reader
 * watches a single summary word, however many links there are. A writer makes a system call, to
 * send a byte on the link's socket, only if the page says that the reader is asleep.
 *
 * Every access is sequentially consistent. A writer publishes its record, sets its doorbell and the
 * summary, and then loads `asleep`. The reader stores `asleep`, then takes the summary and the
 * doorbells, and reads the rings. In the total order of those accesses, either the writer's load
 * follows the reader's store, so it sends the byte, or the reader finds the doorbell and with it
 * the record. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define DOORBELL_WORDS 64U
#define DOORBELLS (DOORBELL_WORDS * 64U)

struct doorbell_page {
    _Alignas(128) _Atomic uint64_t summary; /* bit n is set if words[n] may be nonzero */
    _Atomic uint64_t asleep;                /* 0, or a number that differs for every sleep */
    _Alignas(128) _Atomic uint64_t words[DOORBELL_WORDS];
};

/* A writer's handle on one doorbell. */
struct doorbell {
    struct doorbell_page *page;
    uint32_t number; /* below DOORBELLS */
    int socket;
};

void doorbell_ring(const struct doorbell *doorbell);
