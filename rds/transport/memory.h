/* The contract between the engine and a transport that has RDMA READ and WRITE. For any other
 * transport, the engine copies the data through frames (see rds/engine/copy.h). */
#pragma once

#include <urcu/list.h>

#include "rds/transport/transport.h"

/* A memory region, as it is registered with a device. */
struct registration {
    uint8_t *memory;
    uint32_t length;
    uint32_t address; /* of the first byte, for the device and for peers */
    unsigned access;  /* URDS_REGION_READ and URDS_REGION_WRITE */
    bool relaxed;     /* URDS_REGION_RELAXED */
    /* The transport sets these. It clears handle in dereg_mr, and when it loses the device. */
    void *handle;
    uint32_t key;
    struct cds_list_head node;
};

/* A scatter/gather element: one local buffer of a transfer. It is never empty. */
struct sge {
    struct registration *registration;
    uint8_t *data;
    uint32_t length;
};

struct transfer {
    bool writes;
    uint32_t key, length;
    uint64_t address;
    struct sge *sges;
    uint32_t sge_count;
    /* Progress on this link: whole elements, bytes of the next element, and bytes in all. */
    uint32_t sges_done, sge_offset, done;
};

struct memory_ops {
    /* Fails through explain(), with -ENETDOWN while the device is missing. */
    int (*reg_mr)(struct transport *transport, struct registration *registration);
    /* Once it returns, no peer touches the memory. */
    void (*dereg_mr)(struct registration *registration);
    /* Posts as much of the rest of a transfer as there is room for. The link's batch is empty.
     * Returns 0 once all is posted, -EAGAIN as a send does, or -EFAULT if the transfer can never
     * begin. The buffers are in use until transfer_ended is called, or the link is closed. */
    int (*post)(struct link *link, struct transfer *transfer);
};

/* Reports that the link's oldest transfer has moved all its data, or has failed in a way that no
 * other link could mend. It may be called from poll and from close. */
void transfer_ended(struct link *link, enum urds_status status);

static inline void transfer_advance(struct transfer *transfer, const struct sge *sge,
                                    uint32_t length)
{
    transfer->done += length;
    transfer->sge_offset += length;
    if (transfer->sge_offset == sge->length) {
        transfer->sges_done++;
        transfer->sge_offset = 0;
    }
}
