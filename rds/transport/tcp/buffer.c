#include "rds/transport/tcp/buffer.h"

#include <sys/mman.h>

static struct buffer *pop_spare(struct buffer_pool *pool)
{
    struct buffer *buffer = pool->spare;
    pool->spare = buffer->next;
    pool->least_spare = min_u32(pool->least_spare, --pool->spare_count);
    return buffer;
}

struct buffer *buffer_take(struct buffer_pool *pool)
{
    if (likely(pool->spare))
        return pop_spare(pool);
    /* Mapped, so that only the part in use is resident, and trimming really frees it. */
    struct buffer *buffer =
        mmap(NULL, sizeof(*buffer), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return buffer == MAP_FAILED ? NULL : buffer;
}

void buffer_give(struct buffer_pool *pool, struct buffer *buffer)
{
    if (!buffer)
        return;
    if (buffer == pool->pinned) {
        pool->pinned_is_spare = true;
        return;
    }
    buffer->start = buffer->end = 0;
    buffer->next = pool->spare;
    pool->spare = buffer;
    pool->spare_count++;
}

void buffer_lend(struct buffer_pool *pool, struct buffer *buffer)
{
    buffer->next = pool->lent;
    pool->lent = buffer;
}

void buffer_pool_recall(struct buffer_pool *pool)
{
    while (pool->lent) {
        struct buffer *buffer = pool->lent;
        pool->lent = buffer->next;
        buffer_give(pool, buffer);
    }
}

void buffer_pool_unpin(struct buffer_pool *pool)
{
    struct buffer *buffer = pool->pinned;
    pool->pinned = NULL;
    if (pool->pinned_is_spare)
        buffer_give(pool, buffer);
    pool->pinned_is_spare = false;
}

void buffer_pool_trim(struct buffer_pool *pool, uint32_t keep)
{
    while (pool->least_spare > 0 && pool->spare_count > keep) {
        uint32_t unneeded = pool->least_spare - 1;
        munmap(pop_spare(pool), sizeof(struct buffer));
        pool->least_spare = unneeded;
    }
    pool->least_spare = pool->spare_count;
}

void buffer_pool_destroy(struct buffer_pool *pool)
{
    buffer_pool_recall(pool);
    pool->least_spare = pool->spare_count;
    buffer_pool_trim(pool, 0);
}
