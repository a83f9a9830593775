#include "rds/relay/ring.h"

#include <sys/mman.h>

#define CHUNK (4ULL << 20) /* pages are freed by the chunk, and the first chunk stays */
#define REWIND_AFTER (64U << 10)
#define SANE_POSITION ((1ULL << 63) - 8)

static uint64_t load_position(_Atomic uint64_t *shared)
{
    return atomic_load(shared) & SANE_POSITION;
}

static uint8_t *place(const struct gw_ring *ring, uint64_t position)
{
    return ring->bytes + (position & (ring->size - 1));
}

uint64_t gw_ring_unread(const struct gw_ring *ring)
{
    uint64_t read = max_u64(load_position(&ring->cursors->tail), ring->start);

    return min_u64(ring->position - min_u64(read, ring->position), ring->size);
}

void gw_ring_open_writer(struct gw_ring *ring)
{
    ring->start = load_position(&ring->cursors->start);
    ring->position = max_u64(load_position(&ring->cursors->head), ring->start);
    ring->freed = (ring->position - gw_ring_unread(ring)) & ~(CHUNK - 1);
}

void gw_ring_open_reader(struct gw_ring *ring)
{
    ring->position = load_position(&ring->cursors->tail);
}

static void free_pages(struct gw_ring *ring, uint64_t until)
{
    for (; ring->freed + CHUNK <= until; ring->freed += CHUNK)
        if (place(ring, ring->freed) != ring->bytes)
            madvise(place(ring, ring->freed), CHUNK, MADV_REMOVE);
}

void gw_ring_discard(struct gw_ring *ring)
{
    free_pages(ring, ring->position + CHUNK - 1);
    ring->position = (ring->position + ring->size - 1) & ~(ring->size - 1);
    ring->start = ring->freed = ring->position;
    atomic_store(&ring->cursors->start, ring->start);
}

void *gw_ring_reserve(struct gw_ring *ring, size_t size)
{
    uint64_t taken = gw_ring_unread(ring);

    if (!taken && place(ring, ring->position) - ring->bytes >= REWIND_AFTER)
        gw_ring_discard(ring);
    /* A chunk is not written again until it has been freed, or the freeing would erase that. */
    if (ring->size > CHUNK) {
        free_pages(ring, ring->position - taken);
        taken = ring->position - ring->freed;
    }
    return taken + align8(size) <= ring->size ? place(ring, ring->position) : NULL;
}

void *gw_ring_place(const struct gw_ring *ring)
{
    return place(ring, ring->position);
}

void gw_ring_commit(struct gw_ring *ring, size_t size)
{
    ring->position += align8(size);
    atomic_store(&ring->cursors->head, ring->position);
}

const void *gw_ring_peek(struct gw_ring *ring, size_t size)
{
    uint64_t head = load_position(&ring->cursors->head);

    ring->position = max_u64(ring->position, load_position(&ring->cursors->start));
    return head >= ring->position + size ? place(ring, ring->position) : NULL;
}

void gw_ring_consume(struct gw_ring *ring, size_t size)
{
    ring->position += align8(size);
    atomic_store(&ring->cursors->tail, ring->position);
}
