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
    struct buffer *lent; /* emptied by the last poll, whose frames still lie in them */
    struct buffer *pinned;
    bool pinned_is_spare; /* it was given back, and awaits the unpin */
    uint32_t spare_count;
    uint32_t least_spare; /* since the last trim */
};

/* An empty buffer, or NULL. It allocates only when more are in use than have been lately. */
struct buffer *buffer_take(struct buffer_pool *pool);
/* Accepts NULL. */
void buffer_give(struct buffer_pool *pool, struct buffer *buffer);
/* Gives it back at the next buffer_pool_recall. */
void buffer_lend(struct buffer_pool *pool, struct buffer *buffer);
void buffer_pool_recall(struct buffer_pool *pool);
void buffer_pool_unpin(struct buffer_pool *pool);
/* Frees the spares that have not been needed since the last call, but for `keep` of them. */
void buffer_pool_trim(struct buffer_pool *pool, uint32_t keep);
void buffer_pool_destroy(struct buffer_pool *pool);
