/* Remote memory, and notices of how a send ended: see urds_region_register(3) and
 * urds_send_request(3). */
#ifndef URDS_REMOTE_H
#define URDS_REMOTE_H

#include <urds.h>

#ifdef __cplusplus
extern "C" {
#endif

#define URDS_MAX_TRANSFER (1U << 30) /* bytes in a region, or in one READ or WRITE */
#define URDS_MAX_BUFFERS 512U        /* local buffers in one READ or WRITE */

/* ---- Regions ---- */

struct urds_region;

/* With neither of the first two, a region only holds local buffers, and has no key. On the kernel
 * transport either of them grants both, since the kernel knows no less. */
#define URDS_REGION_READ 0x1U  /* peers may read it */
#define URDS_REGION_WRITE 0x2U /* peers may write it */
/* The key dies when the message of a transfer that used it arrives. The region stays registered,
 * and its next offer gives it a new key. */
#define URDS_REGION_ONCE 0x4U

/* The memory must be writable, and stay mapped until the region is released. Over verbs it is
 * locked, and -ENOMEM explains the limit. urds_close releases the regions that remain. */
int urds_region_register(struct urds_endpoint *endpoint, void *memory, size_t length,
                         unsigned flags, struct urds_region **region);
/* The key dies, and once this returns no peer touches the memory. -EBUSY, and nothing changes,
 * while a transfer with a local buffer in the region has yet to end. On the kernel transport it
 * first waits, up to linger_ms, until the offers of the region are acknowledged. */
int urds_region_release(struct urds_endpoint *endpoint, struct urds_region *region);
/* The key in the low half and the address of the first byte in the high half; it may be sent in a
 * payload. 0 while there is no key: kernel RDS makes one only when the region is offered. */
uint64_t urds_region_cookie(struct urds_endpoint *endpoint, const struct urds_region *region);

/* ---- The extended send ---- */

struct urds_buffer {
    struct urds_region *region; /* of this endpoint, with any flags; it holds the whole buffer */
    void *data;
    size_t length;
};

enum urds_transfer {
    URDS_TRANSFER_NONE,
    URDS_TRANSFER_READ,  /* from the peer's region into the buffers */
    URDS_TRANSFER_WRITE, /* from the buffers into the peer's region */
};

/* Flags of a request, besides URDS_MORE. */
#define URDS_NOTIFY 0x2U /* give a notice although there is no transfer */
#define URDS_FENCE 0x4U  /* the message waits for a READ's data, as it always does for a WRITE's */
#define URDS_SILENT 0x8U /* the transfer has no message; length is 0, and nothing is offered */

/* Zero the struct and set size. */
struct urds_request {
    uint32_t size; /* sizeof(struct urds_request) */
    uint32_t flags;
    struct urds_addr peer;
    const void *data; /* the message, which is copied */
    size_t length;
    struct urds_region *offer; /* its cookie goes with the message; may be NULL */
    uint64_t token;            /* comes back in the notice */

    uint32_t transfer;                 /* enum urds_transfer; with NONE the rest is unused */
    uint32_t buffer_count;             /* 1 to URDS_MAX_BUFFERS */
    const struct urds_buffer *buffers; /* the array is copied; the memory is in use until the end */
    uint64_t cookie;                   /* of the peer's region */
    uint64_t offset;                   /* in it, of the first byte; the buffers follow end to end */
};

/* Like urds_send, and in order with it. A request that is accepted has an id, and if it has a
 * transfer or URDS_NOTIFY it ends in exactly one notice. -EAGAIN also holds back a sender with
 * very many requests to one peer that have not ended; wait for URDS_WRITABLE. */
int urds_send_request(struct urds_endpoint *endpoint, const struct urds_request *request);

/* The cookie that was offered with the message received last, or 0. urds_recv_batch stops after a
 * message that has one. */
uint64_t urds_recv_cookie(struct urds_endpoint *endpoint);

/* ---- Notices ---- */

#define URDS_NOTICE 0x8U /* for urds_wait and urds_arm: urds_next_notices has something */

enum urds_status {
    /* A transfer's data has moved, and its buffers are free. With no transfer: the peer has
     * acknowledged the message. */
    URDS_STATUS_DONE,
    /* The peer has no such key, or it does not grant that access or range. The message was
     * dropped. */
    URDS_STATUS_REFUSED,
    URDS_STATUS_CANCELLED, /* by urds_cancel */
    /* The library gave up, and an event says why. Data and message may or may not have arrived. */
    URDS_STATUS_DROPPED,
    URDS_STATUS_FAILED, /* the local buffers could not be used; the message was dropped */
};

struct urds_notice {
    uint64_t token;
    uint32_t status; /* enum urds_status */
    uint32_t reserved;
};

/* Fills in up to count of the oldest unread notices and returns how many, or -EAGAIN. */
int urds_next_notices(struct urds_endpoint *endpoint, struct urds_notice *notices, unsigned count);
/* What happened, in a few words. */
const char *urds_status_text(enum urds_status status);

#ifdef __cplusplus
}
#endif

#endif
