/* Pooled memory for queued messages. Records lie end to end in a chain of blocks, so queueing a
 * message only advances a pointer, and memory is freed a block at a time. */
#pragma once

#include <stdbool.h>

#include "rds/transport/rendezvous.h"

/* The capacities double from 16 KiB to 4 MiB. Each has a little extra for a record's header. */
#define BLOCK_CLASSES 9
#define BLOCK_EXTRA 64U

struct queue_block {
    struct queue_block *next;
    uint8_t *fill;          /* the end of its records; set when a block is appended */
    uint64_t last_sequence; /* in a send queue; set at the same time */
    uint64_t first_index;   /* in a send queue, how many messages came before this block */
    /* The transport's buffer in which the block lies, if it is one for announced messages. */
    struct message_buffer *buffer;
    /* The list of spares to which such a block returns. It is NULL once its key is revoked. */
    struct queue_block **home;
    uint32_t capacity;
    uint8_t size_class;
    _Alignas(64) uint8_t data[];
};

_Static_assert(sizeof(struct queue_block) == BUFFER_HEAD, "a peer can reach only the records");

static inline uint32_t block_capacity(uint8_t size_class)
{
    return (16384U << size_class) + BLOCK_EXTRA;
}

static inline size_t block_size(uint8_t size_class)
{
    return sizeof(struct queue_block) + block_capacity(size_class);
}

/* The smallest class with this capacity. */
uint8_t block_class(size_t size);

struct block_pool {
    struct queue_block *arena_free, *heap_free[BLOCK_CLASSES];
    uint8_t *arena, *arena_unused, *arena_end;
    size_t buffer_bytes; /* of all the blocks that lie in a transport's buffer */
    uint8_t arena_class; /* the size class of all the arena's blocks */
    bool heap_used;      /* since the last trim */
};

/* The arena is memory that a transport can send from in place. It may be empty. */
void pool_init(struct block_pool *pool, void *arena, size_t size);
/* These two replace the arena, and make its blocks large enough for a frame of this size. Call
 * them before the first pool_take. */
void pool_use_arena(struct block_pool *pool, void *arena, size_t size);
void pool_fit_frame(struct block_pool *pool, uint32_t frame_size);
/* Returns NULL if out of memory. It allocates only if there is no spare block of that size. */
struct queue_block *pool_take(struct block_pool *pool, size_t size, bool outgoing);
/* Makes an empty block of an outgoing buffer that has its block_size. */
struct queue_block *pool_adopt(struct block_pool *pool, struct message_buffer *buffer,
                               uint8_t size_class, struct queue_block **home);
void pool_give(struct block_pool *pool, struct queue_block *block);
/* Frees the spare blocks if none was taken since the last call. Returns true if they were kept. */
bool pool_trim(struct block_pool *pool);
void pool_destroy(struct block_pool *pool);

struct chain {
    uint8_t *tail, *limit; /* the free part of the last block */
    struct queue_block *first, *last;
    size_t bytes; /* the capacity of its blocks */
};

ALWAYS_INLINE bool chain_has_room(const struct chain *chain, size_t size)
{
    return (uintptr_t)chain->tail + size <= (uintptr_t)chain->limit;
}

static inline uint8_t *chain_fill(const struct chain *chain, const struct queue_block *block)
{
    return block == chain->last ? chain->tail : block->fill;
}

void chain_append(struct chain *chain, struct queue_block *block);
/* Leaves no room in the last block if its key has been revoked. */
void chain_close_revoked(struct chain *chain);
void chain_drop_first(struct chain *chain, struct block_pool *pool);
void chain_clear(struct chain *chain, struct block_pool *pool);

/* A position in a chain. `at` is NULL after the last record. */
struct chain_cursor {
    uint8_t *at;
    struct queue_block *block;
};

struct chain_cursor chain_start(const struct chain *chain);
/* Advances by size bytes. At the end of a block it moves on to the next block that has a record. */
void cursor_advance(struct chain_cursor *cursor, const struct chain *chain, size_t size);
/* Removes the record at the cursor and all after it. */
void chain_truncate(struct chain *chain, struct chain_cursor from, struct block_pool *pool);
