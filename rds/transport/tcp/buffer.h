/* Stream buffers. A link holds one only while bytes wait in it, so an idle link holds none. */
#pragma once

#include "rds/transport/transport.h"

#define BUFFER_ROOM ((128U << 10) - 64)

struct buffer {
    struct buffer *next;
    uint32_t start, end; /* the bytes that wait */
    _Alignas(64) uint8_t bytes[BUFFER_ROOM];
};

struct buffer_pool {
    struct buffer *spare;
    struct buffer *lent; /* fully parsed, but holding frames of the last poll */
    struct buffer *pinned;
    bool pinned_is_spare; /* `pinned` becomes spare when it is unpinned */
    uint32_t spare_count;
    uint32_t least_spare; /* the lowest spare_count since the last trim */
};

/* Returns an empty buffer, or NULL if out of memory. It allocates only if there is no spare one. */
struct buffer *buffer_take(struct buffer_pool *pool);
/* Accepts NULL. */
void buffer_give(struct buffer_pool *pool, struct buffer *buffer);
/* Keeps the buffer's contents until the next buffer_pool_recall, which makes it a spare. */
void buffer_lend(struct buffer_pool *pool, struct buffer *buffer);
void buffer_pool_recall(struct buffer_pool *pool);
void buffer_pool_unpin(struct buffer_pool *pool);
/* Frees the spares that have not been needed since the last call, but leaves at least `keep`. */
void buffer_pool_trim(struct buffer_pool *pool, uint32_t keep);
void buffer_pool_destroy(struct buffer_pool *pool);
