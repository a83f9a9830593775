/* Creates and releases receive buffers. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "rds/transport/verbs/internal.h"

#define CACHE_LINE ((size_t)64)

size_t verbs_pool_size(const struct device *device, uint32_t count)
{
    return count * roundup(device->verbs->config.frame_size, CACHE_LINE);
}

struct receive_pool *verbs_create_pool(struct device *device, struct verbs_link *link,
                                       uint32_t count)
{
    struct receive_pool *pool = calloc(1, sizeof *pool + count * sizeof *pool->buffers);

    if (!pool)
        return NULL;

    int error = dma_buffer_open(&pool->memory, device->adapter.pd, verbs_pool_size(device, count));

    if (error) {
        free(pool);
        errno = error;
        return NULL;
    }
    pool->device = device;
    pool->link = link;
    pool->count = count;
    for (uint32_t i = 0; i < count; i++) {
        struct receive_buffer *buffer = &pool->buffers[i];

        *buffer = (struct receive_buffer){
            .request = {.wr_id = (uintptr_t)buffer,
                        .next = i + 1 < count ? &buffer[1].request : NULL,
                        .sg_list = &buffer->sge,
                        .num_sge = 1},
            .sge = {.addr = (uintptr_t)pool->memory.bytes + verbs_pool_size(device, i),
                    .length = device->verbs->config.frame_size,
                    .lkey = pool->memory.mr->lkey},
            .pool = pool,
        };
    }
    return pool;
}

int verbs_post_pool(struct receive_pool *pool)
{
    struct ibv_recv_wr *chain = &pool->buffers[0].request, *refused;

    return pool->link ? ibv_post_recv(pool->link->cm.qp, chain, &refused)
                      : ibv_post_srq_recv(pool->device->srq, chain, &refused);
}

void verbs_free_pool(struct receive_pool *pool)
{
    dma_buffer_close(&pool->memory);
    free(pool);
}

/* The program may still be reading a pinned frame. verbs_unpin then frees the pool. */
void verbs_release_pool(struct receive_pool *pool)
{
    if (!pool)
        return;

    const struct receive_buffer *pinned = pool->device->verbs->pinned;

    dma_buffer_deregister(&pool->memory);
    pool->device = NULL;
    if (!pinned || pinned->pool != pool)
        verbs_free_pool(pool);
}
