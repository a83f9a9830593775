#include "rds/relay/ring.h"

#include <sys/mman.h>

#define CHUNK (4ULL << 20) /* pages are freed by the chunk, and the first chunk stays */
#define REWIND_AFTER (64U << 10)
#define SANE_POSITION ((1ULL << 63) - 8)

static uint64_t load_position(_Atomic uint64_t *shared)
{
    return atomic_load(shared) & SANE_POSITION;
}

static uint8_t *place(const struct relay_ring *ring, uint64_t position)
{
    return ring->bytes + (position & (ring->size - 1));
}

uint64_t relay_ring_unread(const struct relay_ring *ring)
{
    uint64_t read = max_u64(load_position(&ring->cursors->tail), ring->start);

    return min_u64(ring->position - min_u64(read, ring->position), ring->size);
}

void relay_ring_open_writer(struct relay_ring *ring)
{
    ring->start = load_position(&ring->cursors->start);
    ring->position = max_u64(load_position(&ring->cursors->head), ring->start);
    ring->freed = (ring->position - relay_ring_unread(ring)) & ~(CHUNK - 1);
}

void relay_ring_open_reader(struct relay_ring *ring)
{
    ring->position = load_position(&ring->cursors->tail);
}

static void free_pages(struct relay_ring *ring, uint64_t until)
{
    for (; ring->freed + CHUNK <= until; ring->freed += CHUNK)
        if (place(ring, ring->freed) != ring->bytes)
            madvise(place(ring, ring->freed), CHUNK, MADV_REMOVE);
}

void relay_ring_discard(struct relay_ring *ring)
{
    free_pages(ring, ring->position + CHUNK - 1);
    ring->position = (ring->position + ring->size - 1) & ~(ring->size - 1);
    ring->start = ring->freed = ring->position;
    atomic_store(&ring->cursors->start, ring->start);
}

void *relay_ring_reserve(struct relay_ring *ring, size_t size)
{
    uint64_t taken = relay_ring_unread(ring);

    if (!taken && place(ring, ring->position) - ring->bytes >= REWIND_AFTER)
        relay_ring_discard(ring);
    /* A chunk is not written again until it has been freed, or the freeing would erase that. */
    if (ring->size > CHUNK) {
        free_pages(ring, ring->position - taken);
        taken = ring->position - ring->freed;
    }
    return taken + align8(size) <= ring->size ? place(ring, ring->position) : NULL;
}

void *relay_ring_reserved(const struct relay_ring *ring)
{
    return place(ring, ring->position);
}

void relay_ring_commit(struct relay_ring *ring, size_t size)
{
    ring->position += align8(size);
    atomic_store(&ring->cursors->head, ring->position);
}

const void *relay_ring_peek(struct relay_ring *ring, size_t size)
{
    uint64_t head = load_position(&ring->cursors->head);

    ring->position = max_u64(ring->position, load_position(&ring->cursors->start));
    return head >= ring->position + size ? place(ring, ring->position) : NULL;
}

void relay_ring_consume(struct relay_ring *ring, size_t size)
{
    ring->position += align8(size);
    atomic_store(&ring->cursors->tail, ring->position);
}
