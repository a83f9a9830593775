#include "rds/transport/shm/ring.h"

#include <errno.h>

#define FIRST_PAGE_CELLS (RING_PAGE - offsetof(struct ring, cells))
/* Larger frames tend to come in bursts, which need the whole ring. */
#define REWIND_RECORD_MAX 2048U

void ring_writer_init(struct ring_writer *writer, struct ring *ring)
{
    *writer = (struct ring_writer){.ring = ring, .head = RING_START, .tail = RING_START};
}

/* The acquire load keeps our writes to freed cells after the reader's reads of them. */
static bool refresh_tail(struct ring_writer *writer)
{
    uint64_t tail =
        RING_START + atomic_load_explicit(&writer->ring->consumed, memory_order_acquire);
    if (tail < writer->tail || tail > writer->head)
        return false;
    writer->tail = tail;
    return true;
}

/* One cell stays free, for the header that ring_commit clears. */
static uint64_t end_of_room(const struct ring_writer *writer)
{
    return writer->tail + RING_BYTES - RING_CELL;
}

/* Where a record must end for the next header to lie in the same page as this position. */
static uint64_t end_of_page(uint64_t position)
{
    uint64_t offset = position % RING_BYTES + offsetof(struct ring, cells);
    return position + (RING_PAGE - offset % RING_PAGE) - RING_CELL;
}

/* The ring is empty, and its head is not at the start. */
static void rewind_ring(struct ring_writer *writer)
{
    uint64_t from = writer->head;
    writer->head = ring_next_lap(from);
    writer->stale_until = writer->head + RING_BYTES;
    writer->limit = 0;
    atomic_store_explicit(ring_header(writer->ring, writer->head), 0, memory_order_relaxed);
    atomic_store_explicit(ring_header(writer->ring, from), ring_stamp(from) + RING_REWIND,
                          memory_order_release);
}

/* A lightly used ring goes back to its start, so that it does not touch another page. */
static bool should_rewind(const struct ring_writer *writer, uint32_t size)
{
    return !writer->has_been_full && writer->tail == writer->head && size <= REWIND_RECORD_MAX &&
           writer->head % RING_BYTES >= size + RING_CELL &&
           writer->head + size > end_of_page(writer->head);
}

/* We store wants_room, fence and load consumed; ring_release stores consumed, fences and loads
 * wants_room. Whichever fence comes second sees the other side's store, so either we find the
 * room or the reader finds the request. A request that still stands was fenced when it was made. */
static int ask_for_room(struct ring_writer *writer, uint32_t size)
{
    writer->has_been_full = true;
    if (atomic_load_explicit(&writer->ring->wants_room, memory_order_relaxed))
        return -EAGAIN;
    atomic_store_explicit(&writer->ring->wants_room, 1, memory_order_relaxed);
    atomic_thread_fence(memory_order_seq_cst);
    if (!refresh_tail(writer))
        return -EPROTO;
    return writer->head + size <= end_of_room(writer) ? 0 : -EAGAIN;
}

int ring_make_room(struct ring_writer *writer, uint32_t length)
{
    uint32_t size = ring_record_size(length);
    if (!refresh_tail(writer))
        return -EPROTO;
    if (should_rewind(writer, size))
        rewind_ring(writer);
    if (writer->head + size > end_of_room(writer)) {
        int result = ask_for_room(writer, size);
        if (result < 0)
            return result;
    }
    writer->limit = end_of_room(writer);
    if (!writer->has_been_full)
        writer->limit = min_u64(writer->limit, end_of_page(writer->head + size));
    if (writer->has_been_full || writer->head % RING_BYTES + size >= FIRST_PAGE_CELLS)
        writer->past_first_page = true;
    return 0;
}

enum ring_shrink ring_shrink(struct ring_writer *writer)
{
    if (!refresh_tail(writer) || writer->tail != writer->head)
        return RING_SHRINK_WAIT;
    if (writer->head % RING_BYTES >= FIRST_PAGE_CELLS) {
        rewind_ring(writer);
        return RING_SHRINK_REWOUND;
    }
    writer->has_been_full = writer->past_first_page = false;
    writer->limit = 0;
    return RING_SHRINK_DONE;
}

bool ring_follow_rewind(struct ring_reader *reader, uint64_t length)
{
    /* A rewind at the start of the ring is refused, or a writer could keep us in an endless
     * loop. */
    if (length != RING_REWIND || reader->position % RING_BYTES == 0)
        return false;
    reader->position = ring_next_lap(reader->position);
    return true;
}

bool ring_release(struct ring *ring, uint64_t position)
{
    atomic_store_explicit(&ring->consumed, position - RING_START, memory_order_release);
    atomic_thread_fence(memory_order_seq_cst); /* see ask_for_room */
    return atomic_load_explicit(&ring->wants_room, memory_order_relaxed) &&
           atomic_exchange(&ring->wants_room, 0);
}
