/* The contract between the engine and a transport that reaches remote memory by itself. For any
 * other, the engine copies the data through frames. */
#pragma once

#include <urcu/list.h>

#include "rds/transport/transport.h"

/* Memory as a device knows it. */
struct registration {
    uint8_t *memory;
    uint32_t length;
    uint32_t address; /* of the first byte, for the device and for peers */
    unsigned access;  /* URDS_REGION_READ and URDS_REGION_WRITE */
    /* The transport's. It clears handle when it withdraws the memory, or loses the device. */
    void *handle;
    uint32_t key;
    struct cds_list_head node;
};

/* A local buffer, which is not empty. */
struct piece {
    struct registration *registration;
    uint8_t *data;
    uint32_t length;
};

struct transfer {
    bool writes;
    uint32_t key, length;
    uint64_t address;
    struct piece *pieces;
    uint32_t piece_count;
    /* How far it has got on this link: whole pieces, bytes of the next, and bytes in all. */
    uint32_t pieces_done, piece_done, done;
};

struct memory_ops {
    /* Fails through explain(), with -ENETDOWN while the device is away. */
    int (*enrol)(struct transport *transport, struct registration *registration);
    /* Once it returns, no peer touches the memory. */
    void (*withdraw)(struct registration *registration);
    /* Posts as much more of a transfer as there is room for; nothing is staged on the link. Gives
     * 0 once all is posted, -EAGAIN as a send does, or -EFAULT if it can never begin. The pieces
     * are in use until transfer_ended, or until the link is closed. */
    int (*post)(struct link *link, struct transfer *transfer);
};

/* The link's oldest transfer has moved all its data, or would fail again on any link. Callable
 * from poll and from close. */
void transfer_ended(struct link *link, enum urds_status status);

static inline void transfer_advance(struct transfer *transfer, const struct piece *piece,
                                    uint32_t length)
{
    transfer->done += length;
    transfer->piece_done += length;
    if (transfer->piece_done == piece->length) {
        transfer->pieces_done++;
        transfer->piece_done = 0;
    }
}
