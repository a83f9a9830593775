/* Accounts for the sequence numbers that arrive from one remote task, so that each fault is counted
 * once and as what it is. A gap is a loss until its message turns up late. */
#pragma once

#include <stdint.h>

/* Past this many, the oldest gap stays lost, and its message would count as a duplicate. */
#define SEQUENCE_MAX_GAPS 256U

struct gap {
    uint64_t first, end;
};

/* Zero it and set next. Sequence numbers have 32 bits on the wire and 64 here. */
struct sequence_tracker {
    uint64_t next;
    uint64_t missing;    /* in all gaps */
    uint64_t unreadable; /* messages too damaged to name their number: each explains one missing */
    struct gap *gaps;    /* allocated at the first one */
    unsigned gap_count;
};

enum arrival {
    ARRIVAL_NEW,
    ARRIVAL_LATE,
    ARRIVAL_DUPLICATE,
};

/* The full number nearest to the expected one. */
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
