/* One direction of a link: a ring of records with one writer and one reader.
 *
 * A position counts bytes since the link began and never wraps. A record starts on a cell, with a
 * header word that holds its position and its length, so the reader polls the very cache line that
 * it will read next, and a header from an earlier lap never passes for a new one. A record that
 * starts near the end runs on into an overhang, so frames are always in one piece.
 *
 * The other side may write anything here at any time. Each side therefore keeps its own position
 * in private memory, reads each shared word once, and derives addresses only by masking. */
#pragma once

#include <stdatomic.h>
#include <string.h>

#include "rds/transport/transport.h"

#define RING_CELL 128U /* two cache lines, which hold a 64-byte message */
#define RING_BYTES (256U << 10)
#define RING_HEADER 8U
#define RING_LENGTH_LIMIT (1U << 14)
#define RING_REWIND 1U /* in place of a length: the next record is at the start of the ring */
#define RING_START ((uint64_t)RING_BYTES) /* not 0, so that a zeroed word is no header */
#define RING_SPAN (320U << 10)            /* struct ring, in whole pages of up to 64 KiB */
#define RING_PAGE 4096U

/* The shared words lie in the same page as the first cells, which is all that a quiet ring uses. */
struct ring {
    /* The reader looks at this ring in every poll, so the writer need not ring its doorbell. */
    _Alignas(RING_CELL) _Atomic uint32_t polled;
    /* The reader is done with all that lies this many bytes past RING_START. */
    _Alignas(RING_CELL) _Atomic uint64_t consumed;
    /* The sequence number of the last message in the writer's heap that the reader is done with. */
    _Atomic uint64_t finished;
    _Atomic uint32_t wants_room;
    _Alignas(RING_CELL) uint8_t cells[RING_BYTES + FRAME_MAX + RING_CELL];
};

_Static_assert(sizeof(struct ring) <= RING_SPAN, "a ring fits its span");

struct ring_writer {
    struct ring *ring;
    uint64_t head;
    uint64_t limit;       /* a record that ends by here is known to fit */
    uint64_t stale_until; /* before here, a cell may begin with old payload */
    uint64_t tail;        /* the reader's position, as last seen */
    bool has_been_full;   /* it has been full, so rewinding would only make it full again */
    bool past_first_page; /* it has touched more than its first page */
};

struct ring_reader {
    struct ring *ring;
    uint64_t position;
};

ALWAYS_INLINE uint32_t ring_record_size(uint32_t length)
{
    return (length + RING_HEADER + RING_CELL - 1) & ~(RING_CELL - 1);
}

ALWAYS_INLINE uint8_t *ring_cell(struct ring *ring, uint64_t position)
{
    return ring->cells + position % RING_BYTES;
}

ALWAYS_INLINE _Atomic uint64_t *ring_header(struct ring *ring, uint64_t position)
{
    return (_Atomic uint64_t *)ring_cell(ring, position);
}

/* Returns the header word of a record at this position, without its length. */
ALWAYS_INLINE uint64_t ring_stamp(uint64_t position)
{
    return position * (RING_LENGTH_LIMIT / RING_CELL);
}

static inline uint64_t ring_next_lap(uint64_t position)
{
    return position - position % RING_BYTES + RING_BYTES;
}

/* ---- Writer ---- */

void ring_writer_init(struct ring_writer *writer, struct ring *ring);

ALWAYS_INLINE bool ring_has_room(const struct ring_writer *writer, uint32_t length)
{
    return writer->head + ring_record_size(length) <= writer->limit;
}

/* Call this when ring_has_room returns false. It returns -EAGAIN if the ring is full, after asking
 * the reader to say when there is room, and -EPROTO if the reader's position is impossible. */
int ring_make_room(struct ring_writer *writer, uint32_t length);

ALWAYS_INLINE uint8_t *ring_next_frame(const struct ring_writer *writer)
{
    return ring_cell(writer->ring, writer->head) + RING_HEADER;
}

/* Stores complete in order, so a run of small messages would wait for each cache line in turn to
 * come from the reader's cache. Prefetching a later cell overlaps those waits, and doubles the
 * rate. A nearer cell would be taken away from a reader that is about to poll it. */
ALWAYS_INLINE void ring_claim_ahead(struct ring *ring, uint64_t position)
{
    const uint8_t *cell = ring_cell(ring, position + 8 * RING_CELL);
#ifdef __x86_64__ /* where the builtin needs a compiler flag to mean a write */
    __asm__("prefetchw %0; prefetchw %1" : : "m"(cell[0]), "m"(cell[RING_CELL / 2]));
#else
    __builtin_prefetch(cell, 1);
    __builtin_prefetch(cell + RING_CELL / 2, 1);
#endif
}

/* Publishes the frame at ring_next_frame. The release store pairs with the load in ring_peek.
 *
 * The reader will poll the following cell, where old payload could imitate a header, so that word
 * is cleared first. After a lap of one-cell records no such payload is left, and small messages
 * are spared the third cache line. */
ALWAYS_INLINE void ring_commit(struct ring_writer *writer, uint32_t length)
{
    struct ring *ring = writer->ring;
    uint64_t start = writer->head, end = start + ring_record_size(length);
    if (length > RING_CELL - RING_HEADER)
        writer->stale_until = end + RING_BYTES;
    if (end < writer->stale_until)
        atomic_store_explicit(ring_header(ring, end), 0, memory_order_relaxed);
    writer->head = end;
    atomic_store_explicit(ring_header(ring, start), ring_stamp(start) + length,
                          memory_order_release);
    ring_claim_ahead(ring, end);
}

enum ring_shrink {
    RING_SHRINK_WAIT,    /* the reader has yet to catch up */
    RING_SHRINK_REWOUND, /* tell the reader, as after a frame */
    RING_SHRINK_DONE,    /* only the first page is in use: the others may be given back */
};

/* Takes the next step in shrinking an idle ring to one page. */
enum ring_shrink ring_shrink(struct ring_writer *writer);

/* ---- Reader ---- */

/* The length field of the record at a position; RING_LENGTH_LIMIT or more if there is none yet. */
ALWAYS_INLINE uint64_t ring_peek(struct ring *ring, uint64_t position)
{
    return atomic_load_explicit(ring_header(ring, position), memory_order_acquire) -
           ring_stamp(position);
}

/* Returns up to max frames. It stops at a record that is not a frame, and leaves that record's
 * length field in *next. A frame's tag is the low half of its position. */
ALWAYS_INLINE unsigned ring_read(struct ring_reader *reader, struct link *link,
                                 struct frame *frames, unsigned max, uint64_t *next)
{
    struct ring *ring = reader->ring;
    uint64_t position = reader->position, length = RING_LENGTH_LIMIT;
    unsigned count = 0;
    for (; count < max; count++) {
        const uint8_t *cell = ring_cell(ring, position);
        /* Both lines of a cell then cross between the cores at once, not in turn. */
        __builtin_prefetch(cell + RING_CELL / 2);
        length = ring_peek(ring, position);
        if (length - FRAME_MIN > FRAME_MAX - FRAME_MIN)
            break;
        frames[count] =
            (struct frame){cell + RING_HEADER, link, (uint32_t)length, (uint32_t)position};
        position += ring_record_size((uint32_t)length);
    }
    reader->position = position;
    *next = length;
    return count;
}

/* Steps over a record that is not a frame. False if it is malformed. */
bool ring_follow_rewind(struct ring_reader *reader, uint64_t length);
/* Frees all cells before this position. Returns true if the writer is waiting for room. */
bool ring_release(struct ring *ring, uint64_t position);
