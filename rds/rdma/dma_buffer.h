/* Registering memory with a device: safety across a fork, relaxed ordering, and the library's own
 * buffers. */
#pragma once

#include <infiniband/verbs.h>
#include <stddef.h>
#include <stdint.h>

/* Protects later registrations from a fork, on kernels that need it. Call it before the first. */
void registration_prepare_for_fork(void);
/* Does the same for whole pages that only the library uses, if that call came too late. */
void keep_pages_from_children(void *pages, size_t size);
/* Reads RDS_RELAXED_ORDERING for the registrations that follow. Fails through explain(). */
int relaxed_ordering_configure(void);
/* IBV_ACCESS_RELAXED_ORDERING, or 0. It suits memory that is read only after a completion, and is
 * not written again until then. Drivers and kernels that lack it ignore it. */
unsigned relaxed_ordering(void);
/* Registers whole pages that only the library uses, for local access. NULL, with errno set, on a
 * failure. */
struct ibv_mr *register_own_pages(struct ibv_pd *pd, void *pages, size_t size);

/* Pages that are mapped and registered together. It starts zeroed. */
struct dma_buffer {
    uint8_t *bytes;
    size_t size;
    struct ibv_mr *mr;
};

/* Returns 0 or an errno. After a failure the buffer holds nothing. */
int dma_buffer_open(struct dma_buffer *buffer, struct ibv_pd *pd, size_t size);
/* Ends the device's access. The bytes stay readable until dma_buffer_close. */
void dma_buffer_deregister(struct dma_buffer *buffer);
void dma_buffer_close(struct dma_buffer *buffer);
