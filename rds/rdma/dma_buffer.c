#include "rds/rdma/dma_buffer.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "rds/base/error.h"
#include "rds/rdma/pages.h"

/* Before Linux 5.12 a fork makes registered pages copy-on-write, after which the parent and the
 * device can see different pages. ibv_fork_init prevents that by leaving them out of the child. */
void registration_prepare_for_fork(void)
{
    if (ibv_is_fork_initialized() == IBV_FORK_DISABLED)
        ibv_fork_init();
}

void keep_pages_from_children(void *pages, size_t size)
{
    /* ibv_fork_init refuses if the program had registered memory before it opened an endpoint. */
    if (ibv_is_fork_initialized() == IBV_FORK_DISABLED)
        madvise(pages, size, MADV_DONTFORK);
}

static atomic_uint relaxed_flag; /* it orders nothing else */

int relaxed_ordering_configure(void)
{
    const char *setting = secure_getenv("RDS_RELAXED_ORDERING") ?: "";
    bool off = strcmp(setting, "0") == 0;

    if (*setting && !off && strcmp(setting, "1") != 0)
        return explain(-EINVAL, "RDS_RELAXED_ORDERING must be 0 or 1; correct it or unset it");
    relaxed_flag = off ? 0 : IBV_ACCESS_RELAXED_ORDERING;
    return 0;
}

unsigned relaxed_ordering(void)
{
    return relaxed_flag;
}

struct ibv_mr *register_own_pages(struct ibv_pd *pd, void *pages, size_t size)
{
    keep_pages_from_children(pages, size);
    /* Write access makes the kernel pin the pages that we will write, not a shared zero page. */
    return ibv_reg_mr_iova2(pd, pages, size, (uintptr_t)pages,
                            IBV_ACCESS_LOCAL_WRITE | relaxed_ordering());
}

int dma_buffer_open(struct dma_buffer *buffer, struct ibv_pd *pd, size_t size)
{
    void *bytes = pages_map(size);

    if (!bytes)
        return errno;
    *buffer = (struct dma_buffer){bytes, size, register_own_pages(pd, bytes, size)};
    if (buffer->mr)
        return 0;

    int error = errno;

    dma_buffer_close(buffer);
    return error;
}

void dma_buffer_deregister(struct dma_buffer *buffer)
{
    if (buffer->mr)
        ibv_dereg_mr(buffer->mr);
    buffer->mr = NULL;
}

void dma_buffer_close(struct dma_buffer *buffer)
{
    dma_buffer_deregister(buffer);
    pages_unmap(buffer->bytes, buffer->size);
    *buffer = (struct dma_buffer){0};
}
