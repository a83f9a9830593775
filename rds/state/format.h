/* The layout of a state file: a header, then cells, one after another. Cells are only ever
 * appended, and keep their kind and length. An endpoint's file and a totals file differ only in
 * their cells. */
#pragma once

#include <urds_inspect.h>

#include "rds/base/link_info.h"
#include "rds/state/publisher.h"

#define STATE_MAGIC 0x3174617473736472ULL /* "rdsstat1" on a little-endian host */
#define STATE_FILE_MAX (64U << 20)
#define STATE_PAIRS_MAX 16384

/* The owner holds write locks on these two bytes. The first lock belongs to its open file, so it
 * ends exactly when the endpoint does, even if the pid is reused. The second belongs to the
 * process, so the kernel gives a reader the owner's pid as the reader's own namespace numbers
 * it. */
enum {
    STATE_LOCK_ALIVE,
    STATE_LOCK_PID,
};

struct state_header {
    uint64_t magic;
    uint32_t used;       /* bytes in the header and the finished cells */
    uint32_t closed;     /* by urds_close */
    uint32_t incomplete; /* a record was left out for lack of room */
    uint32_t reserved;
    uint64_t pid_namespace, opened_ns;
    uint64_t folded_count; /* in a totals file, how many endpoints it includes */
    struct urds_owner owner;
    struct published_endpoint endpoint;
};

enum cell_kind {
    CELL_COUNTERS = 1, /* struct state_counters */
    CELL_MESSAGES,     /* struct state_messages */
    CELL_LINK,         /* the start of a struct urds_link_info; its size is 0 in a free cell */
    CELL_PAIR,         /* struct urds_pair_view */
    CELL_HISTORY,      /* struct urds_history_view */
    CELL_FOLDED,       /* uint64_t, the id of an endpoint whose figures are in these totals */
    CELL_KINDS
};

/* A cell is followed by one or two copies of a record. The sequence is odd during an update, which
 * writes the copy that is not current. So with two copies, one of them is always whole. */
struct cell {
    uint64_t sequence;
    uint8_t kind, copies;
    uint16_t length; /* of one copy, a multiple of 8 */
    uint32_t note;   /* for the owner alone */
};

struct state_counters {
    uint64_t updated_ns, congested;
    uint64_t values[48]; /* with room for counters that later versions add */
};

struct state_messages {
    uint64_t count;
    struct urds_queued_message list[PUBLISHED_MESSAGES_MAX];
};

_Static_assert(URDS_COUNTERS <= 48, "struct state_counters is full");

static inline uint32_t cell_size(const struct cell *cell)
{
    return (uint32_t)sizeof(*cell) + (uint32_t)cell->copies * cell->length;
}

/* Where, from the start of the cell, the copy that is current at this sequence lies. */
static inline size_t cell_copy_offset(const struct cell *cell, uint64_t sequence)
{
    return sizeof(*cell) + (size_t)(sequence / 2 % cell->copies) * cell->length;
}

static inline size_t cell_record_size(enum cell_kind kind)
{
    static const size_t sizes[CELL_KINDS] = {
        [CELL_COUNTERS] = sizeof(struct state_counters),
        [CELL_MESSAGES] = sizeof(struct state_messages),
        [CELL_LINK] = LINK_INFO_BASE_SIZE,
        [CELL_PAIR] = sizeof(struct urds_pair_view),
        [CELL_HISTORY] = sizeof(struct urds_history_view),
        [CELL_FOLDED] = sizeof(uint64_t),
    };

    return sizes[kind];
}
