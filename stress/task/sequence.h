/* Tracks the sequence numbers that arrive from one remote task, so that each fault is counted once
 * and as the right kind. A skipped number counts as lost until its message arrives late. */
#pragma once

#include <stdint.h>

/* With more gaps than this, the oldest is forgotten: it stays counted as lost, and if its message
 * still arrives, that counts as a duplicate. */
#define SEQUENCE_MAX_GAPS 256U

struct gap {
    uint64_t first, end;
};

/* To begin, set next and leave the rest zero. Sequence numbers have 32 bits on the wire and 64
 * here. */
struct sequence_tracker {
    uint64_t next;
    uint64_t missing; /* the numbers in all the gaps */
    /* Messages whose number could not be read; each accounts for one that is missing. */
    uint64_t unreadable;
    struct gap *gaps; /* NULL until there is a gap */
    unsigned gap_count;
};

enum arrival {
    ARRIVAL_NEW,
    ARRIVAL_LATE,
    ARRIVAL_DUPLICATE,
};

/* Returns the 64-bit number that ends in these 32 bits and is nearest to the expected one. */
static inline uint64_t sequence_widen(const struct sequence_tracker *sequences, uint32_t sequence)
{
    return sequences->next + (uint64_t)(int64_t)(int32_t)(sequence - (uint32_t)sequences->next);
}

static inline uint64_t sequence_lost(const struct sequence_tracker *sequences)
{
    return sequences->missing > sequences->unreadable ? sequences->missing - sequences->unreadable
                                                      : 0;
}

enum arrival sequence_record(struct sequence_tracker *sequences, uint64_t sequence);
/* Notes that every number below end has been sent. */
void sequence_expect(struct sequence_tracker *sequences, uint64_t end);
void sequence_free(struct sequence_tracker *sequences);
