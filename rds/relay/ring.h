/* A queue of records between two processes, with one writer and one reader.
 *
 * Unlike the shm transport's ring it holds whole messages, and it may be far larger than the memory
 * that it uses. The writer goes back to the start whenever the ring is empty, and frees the pages
 * that the reader has passed. A record near the end continues into an overhang after the ring.
 *
 * Positions count bytes and never wrap. The other side may write anything at any time, so each side
 * keeps its own position privately and derives addresses only by masking. Every shared access is
 * sequentially consistent, which the doorbells in format.h rely on. */
#pragma once

#include <stdatomic.h>

#include "rds/base/util.h"

struct relay_ring_cursors {
    _Alignas(128) _Atomic uint64_t head;
    /* The writer has skipped to here. It stores this before any head that lies beyond it. */
    _Atomic uint64_t start;
    _Alignas(128) _Atomic uint64_t tail;
};

struct relay_ring {
    struct relay_ring_cursors *cursors;
    uint8_t *bytes;
    uint64_t size;         /* a power of two */
    uint64_t position;     /* this side's */
    uint64_t start, freed; /* the writer's */
};

/* Both continue from where an earlier writer or reader stopped. Set the first three fields
 * first. */
void relay_ring_open_writer(struct relay_ring *ring);
void relay_ring_open_reader(struct relay_ring *ring);

/* Returns where to write a record, or NULL if there is no room. size must not exceed the
 * overhang. */
void *relay_ring_reserve(struct relay_ring *ring, size_t size);
/* Where the record that is committed next must lie. */
void *relay_ring_reserved(const struct relay_ring *ring);
void relay_ring_commit(struct relay_ring *ring, size_t size);
uint64_t relay_ring_unread(const struct relay_ring *ring);
/* Discards all unread records. There must be no reader. */
void relay_ring_discard(struct relay_ring *ring);

/* The next record, if at least that many bytes are there, else NULL. */
const void *relay_ring_peek(struct relay_ring *ring, size_t size);
void relay_ring_consume(struct relay_ring *ring, size_t size);
