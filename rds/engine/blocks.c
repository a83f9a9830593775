#include "rds/engine/blocks.h"

#include <assert.h>
#include <stdlib.h>
#include <urds.h>

_Static_assert(16384U << (BLOCK_CLASSES - 1) >= URDS_MAX_MESSAGE, "any message fits a block");

uint8_t block_class(size_t size)
{
    uint8_t size_class = 0;

    while (block_capacity(size_class) < size)
        size_class++;
    return size_class;
}

void pool_init(struct block_pool *pool, void *arena, size_t size)
{
    *pool = (struct block_pool){0};
    if (arena)
        pool_use_arena(pool, arena, size);
}

void pool_use_arena(struct block_pool *pool, void *arena, size_t size)
{
    assert(pool->arena_unused == pool->arena);
    pool->arena = pool->arena_unused = arena;
    pool->arena_end = pool->arena + size;
}

void pool_fit_frame(struct block_pool *pool, uint32_t frame_size)
{
    assert(pool->arena_unused == pool->arena);
    if (block_class(frame_size) > pool->arena_class)
        pool->arena_class = block_class(frame_size);
}

static struct queue_block *pop(struct queue_block **list)
{
    struct queue_block *block = *list;

    if (block)
        *list = block->next;
    return block;
}

static struct queue_block *take_from_arena(struct block_pool *pool)
{
    struct queue_block *block = pop(&pool->arena_free);
    size_t size = block_size(pool->arena_class);

    if (!block && (size_t)(pool->arena_end - pool->arena_unused) >= size) {
        block = (struct queue_block *)pool->arena_unused;
        pool->arena_unused += size;
    }
    return block;
}

static struct queue_block *take_from_heap(struct block_pool *pool, uint8_t size_class)
{
    struct queue_block *block = pop(&pool->heap_free[size_class]);

    pool->heap_used = true;
    if (block)
        return block;
    return aligned_alloc(_Alignof(struct queue_block), block_size(size_class));
}

/* If the arena has large blocks, small messages use the heap. Otherwise a short reply between two
 * large messages would occupy a whole large block. */
static bool suits_arena(const struct block_pool *pool, uint8_t size_class)
{
    return size_class <= pool->arena_class && (size_class || !pool->arena_class);
}

struct queue_block *pool_take(struct block_pool *pool, size_t size, bool outgoing)
{
    uint8_t size_class = block_class(size);
    struct queue_block *block =
        outgoing && suits_arena(pool, size_class) ? take_from_arena(pool) : NULL;

    if (block)
        size_class = pool->arena_class;
    else
        block = take_from_heap(pool, size_class);
    if (block)
        *block =
            (struct queue_block){.capacity = block_capacity(size_class), .size_class = size_class};
    return block;
}

struct queue_block *pool_adopt(struct block_pool *pool, struct message_buffer *buffer,
                               uint8_t size_class, struct queue_block **home)
{
    struct queue_block *block = (struct queue_block *)buffer->bytes;

    *block = (struct queue_block){.buffer = buffer,
                                  .home = home,
                                  .capacity = block_capacity(size_class),
                                  .size_class = size_class};
    pool->buffer_bytes += buffer->size;
    return block;
}

static struct queue_block **spare_list(struct block_pool *pool, const struct queue_block *block)
{
    uintptr_t address = (uintptr_t)block;
    bool in_arena = address >= (uintptr_t)pool->arena && address < (uintptr_t)pool->arena_end;

    return in_arena ? &pool->arena_free : &pool->heap_free[block->size_class];
}

void pool_give(struct block_pool *pool, struct queue_block *block)
{
    struct queue_block **list = block->buffer ? block->home : spare_list(pool, block);

    if (!list) {
        pool->buffer_bytes -= block->buffer->size;
        block->buffer->ops->free(block->buffer);
        return;
    }
    block->next = *list;
    *list = block;
}

void pool_destroy(struct block_pool *pool)
{
    for (size_t i = 0; i < BLOCK_CLASSES; i++)
        while (pool->heap_free[i])
            free(pop(&pool->heap_free[i]));
}

bool pool_trim(struct block_pool *pool)
{
    bool keep = pool->heap_used;

    if (!keep)
        pool_destroy(pool);
    pool->heap_used = false;
    return keep;
}

/* The process at the end of a closed link may still have the block mapped, and later messages may
 * be meant for another process that has taken its address. */
void chain_close_revoked(struct chain *chain)
{
    if (chain->last && chain->last->buffer && !chain->last->home)
        chain->limit = chain->tail;
}

static void make_last(struct chain *chain, struct queue_block *block, uint8_t *tail)
{
    block->next = NULL;
    chain->last = block;
    chain->tail = tail;
    chain->limit = block->data + block->capacity;
}

void chain_append(struct chain *chain, struct queue_block *block)
{
    if (chain->last) {
        chain->last->fill = chain->tail;
        chain->last->next = block;
    } else {
        chain->first = block;
    }
    chain->bytes += block->capacity;
    make_last(chain, block, block->data);
}

void chain_drop_first(struct chain *chain, struct block_pool *pool)
{
    struct queue_block *block = chain->first;

    chain->first = block->next;
    chain->bytes -= block->capacity;
    if (!chain->first)
        *chain = (struct chain){0};
    pool_give(pool, block);
}

void chain_clear(struct chain *chain, struct block_pool *pool)
{
    while (chain->first)
        chain_drop_first(chain, pool);
}

struct chain_cursor chain_start(const struct chain *chain)
{
    struct chain_cursor cursor = {0};

    if (chain->first) {
        cursor = (struct chain_cursor){.at = chain->first->data, .block = chain->first};
        cursor_advance(&cursor, chain, 0);
    }
    return cursor;
}

void cursor_advance(struct chain_cursor *cursor, const struct chain *chain, size_t size)
{
    cursor->at += size;
    while (cursor->block && cursor->at == chain_fill(chain, cursor->block)) {
        cursor->block = cursor->block->next;
        cursor->at = cursor->block ? cursor->block->data : NULL;
    }
}

void chain_truncate(struct chain *chain, struct chain_cursor from, struct block_pool *pool)
{
    while (from.block->next) {
        struct queue_block *block = pop(&from.block->next);

        chain->bytes -= block->capacity;
        pool_give(pool, block);
    }
    make_last(chain, from.block, from.at);
    chain_close_revoked(chain);
}
