/* Remote memory, and notices of how a send ended: see urds_region_register(3) and
 * urds_send_request(3). */
#ifndef URDS_REMOTE_H
#define URDS_REMOTE_H

#include <urds.h>

#ifdef __cplusplus
extern "C" {
#endif

#define URDS_MAX_TRANSFER (1U << 30) /* The most bytes in a region, or in one READ or WRITE. */
#define URDS_MAX_BUFFERS 512U        /* The most local buffers in one READ or WRITE. */

/* ---- Regions ---- */

struct urds_region;

/* A region with neither URDS_REGION_READ nor URDS_REGION_WRITE has no key, and can only hold the
 * local buffers of transfers. On the kernel transport either flag grants both kinds of access,
 * because the kernel does not tell them apart. */
#define URDS_REGION_READ 0x1U  /* peers may read it */
#define URDS_REGION_WRITE 0x2U /* peers may write it */
/* The key becomes invalid when the message that follows a transfer with it arrives. The region
 * stays registered, and gets a new key when it is next offered. */
#define URDS_REGION_ONCE 0x4U
/* Lets the adapter use PCIe relaxed ordering, which some hosts need to fill a fast link. If two
 * transfers that are under way together write the same bytes, either may then come last. */
#define URDS_REGION_RELAXED 0x8U

/* Registers memory as a region. The memory must be writable, and stay mapped until the region is
 * released. Over verbs it is locked, and the call returns -ENOMEM if that would pass the limit on
 * locked memory. urds_close releases the regions that remain. */
int urds_region_register(struct urds_endpoint *endpoint, void *memory, size_t length,
                         unsigned flags, struct urds_region **region);
/* Invalidates the key and frees the region. Once it returns, no peer can touch the memory. It
 * returns -EBUSY and changes nothing while an unfinished transfer has a local buffer in the region.
 * On the kernel transport it first waits, for up to linger_ms, until the messages that offered the
 * region are acknowledged. */
int urds_region_release(struct urds_endpoint *endpoint, struct urds_region *region);
/* Returns the region's cookie, which may be sent to a peer in a payload. It has the key in its low
 * 32 bits, and the address that peers use for the first byte in its high 32 bits. Returns 0 while
 * the region has no key. Kernel RDS makes a key only when the region is offered. */
uint64_t urds_region_cookie(struct urds_endpoint *endpoint, const struct urds_region *region);

/* ---- The extended send ---- */

struct urds_buffer {
    /* A region of this endpoint, with any flags, that holds the whole buffer. */
    struct urds_region *region;
    void *data;
    size_t length;
};

enum urds_transfer {
    URDS_TRANSFER_NONE,
    URDS_TRANSFER_READ,  /* from the peer's region into the buffers */
    URDS_TRANSFER_WRITE, /* from the buffers into the peer's region */
};

/* A request takes these flags, and also URDS_MORE. */
#define URDS_NOTIFY 0x2U /* Give a notice even though the request has no transfer. */
/* Send the message only after a READ has finished, as is always done after a WRITE. */
#define URDS_FENCE 0x4U
/* Send no message after the transfer. length must be 0, and offer NULL. */
#define URDS_SILENT 0x8U

/* Zero the struct and set size. */
struct urds_request {
    uint32_t size; /* sizeof(struct urds_request) */
    uint32_t flags;
    struct urds_addr peer;
    const void *data; /* the message, which is copied */
    size_t length;
    struct urds_region *offer; /* A region whose cookie is sent with the message, or NULL. */
    uint64_t token;            /* returned in the notice */

    /* enum urds_transfer. With URDS_TRANSFER_NONE, the remaining fields are unused. */
    uint32_t transfer;
    uint32_t buffer_count; /* 1 to URDS_MAX_BUFFERS */
    /* The array is copied, but the memory that it points at is in use until the notice. */
    const struct urds_buffer *buffers;
    uint64_t cookie; /* of the peer's region */
    /* Where the transfer starts in the peer's region. The buffers map to one unbroken range from
     * there. */
    uint64_t offset;
};

/* Sends a message as urds_send does, and in order with other messages, but with a transfer, an
 * offer or a notice as well. An accepted request has an id. If it has a transfer or URDS_NOTIFY, it
 * ends in exactly one notice. The call also returns -EAGAIN if too many requests are unfinished,
 * and you should then wait for URDS_WRITABLE. */
int urds_send_request(struct urds_endpoint *endpoint, const struct urds_request *request);

/* Returns the cookie that was offered with the message received last, or 0. urds_recv_batch stops
 * after a message that has a cookie. */
uint64_t urds_recv_cookie(struct urds_endpoint *endpoint);

/* ---- Notices ---- */

/* A condition for urds_wait and urds_arm: a notice is waiting for urds_next_notices. */
#define URDS_NOTICE 0x8U

enum urds_status {
    /* The transfer's data has moved, and its buffers may be used again. For a request with no
     * transfer, the peer has acknowledged the message. */
    URDS_STATUS_DONE,
    /* The peer has no such key, or it does not grant that access or range. The message was
     * dropped. */
    URDS_STATUS_REFUSED,
    URDS_STATUS_CANCELLED, /* by urds_cancel */
    /* The library gave up, and an event says why. The data and the message may or may not have
     * arrived. */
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
/* Returns what happened, in a few words. */
const char *urds_status_text(enum urds_status status);

#ifdef __cplusplus
}
#endif

#endif
