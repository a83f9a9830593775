/* The contract between the engine and a transport.
 *
 * A transport carries opaque frames over links: in order, whole and at most once, until the link
 * fails. Numbering, acknowledgement, credits, keepalive, dial deadlines and redials are the
 * engine's. Everything here runs on the endpoint's current owner, one thread at a time, so a
 * transport has no locks. None of its calls may block. */
#pragma once

#include <stdbool.h>
#include <urds.h>

#include "rds/base/util.h"

#define FRAME_MIN 48U   /* a bare header */
#define FRAME_MAX 8192U /* two packets at the largest RDMA MTU; but see large_frame */
#define HELLO_SIZE 32U  /* connect data; rdma_cm allows 56 */

struct engine;
struct loop;
struct memory_ops;
struct peer;

struct transport {
    const struct transport_ops *ops;
    /* Set by the transport: how many frames all its peers together may have on their way here. */
    uint32_t credit_pool;
    /* Frames beyond the pool would only wait and be tried again, and lately there was no backlog.
     */
    bool may_overbook;
    /* If not 0, frames may be this long, both ways, on links whose other end takes them too. */
    uint32_t large_frame;
    /* The engine's; they start zeroed. */
    uint32_t credits_lent, credit_holders, link_count;
    struct engine *engine;
};

/* The head of a transport's own link struct. */
struct link {
    struct transport *transport;
    struct peer *peer; /* the engine's */
};

/* A received frame. data is 8-byte aligned and may lie in memory that the peer can write, but
 * length is the transport's own reading, from FRAME_MIN to FRAME_MAX or large_frame. */
struct frame {
    const uint8_t *data;
    struct link *link;
    uint32_t length;
    uint32_t tag; /* the transport's, for pin */
};

/* Connect data, opaque to transports. Pad what a peer sent with zeros, or cut it, to fit. */
struct hello_bytes {
    uint8_t bytes[HELLO_SIZE];
};

/* The ports are the two endpoints' listening ports. */
struct route {
    struct urds_addr local, remote;
    uint8_t tos;
};

struct transport_ops {
    enum urds_transport id;
    const struct memory_ops *memory; /* memory.h; NULL if transfers go by copying */

    /* ---- Fast path: no lock, no allocation, no system call that the medium does not need. ----
     *
     * A send gives 0, or -EAGAIN when there is no room; the engine then tries again after each
     * poll, and an armed transport must wake its owner when room appears. On a failed link it
     * calls link_failed and gives -EAGAIN. Sends begin on a dialled link after link_accepted, and
     * on an accepted one after its first frame was polled.
     *
     * The bytes are valid only during the call, with one exception: a frame given in one piece
     * that lies in the send arena stays as it is until the peer has it or the link is closed. */

    /* Sends one frame now. Nothing is staged on the link. */
    int (*send)(struct link *link, const void *frame, uint32_t length);
    /* Adds a frame of head and body (which may be empty) to a batch. After staging, even if that
     * gave -EAGAIN, the engine calls push on that link before it makes any other call. */
    int (*stage)(struct link *link, const void *head, uint32_t head_length, const void *body,
                 uint32_t body_length);
    void (*push)(struct link *link);
    /* Takes back the frames of the last poll, then hands out up to max more, fairly among links.
     * Gives 0 only if none is waiting, or max is 0. Never hands out a closed link's frames. */
    unsigned (*poll)(struct transport *transport, struct frame *frames, unsigned max);
    /* Asks that a WATCH_DATA descriptor become ready at the next frame. The engine polls once more
     * before it sleeps. It may arm again without having slept. */
    void (*arm)(struct transport *transport);

    /* ---- Loans ---- */

    /* Keeps one frame of the last poll readable through later polls, the closing of its link and
     * the loss of its device, until unpin. At most one frame is pinned at a time. */
    void (*pin)(struct transport *transport, const struct frame *frame);
    void (*unpin)(struct transport *transport);

    /* ---- Links. The engine holds no frame when it closes one. ---- */

    /* Starts a dial. Its outcome, even one known at once, is told by link_accepted, link_rejected
     * or link_failed; so the transport sets link->peer before it can fail. NULL: out of memory. */
    struct link *(*dial)(struct transport *transport, struct peer *peer, const struct route *route,
                         const struct hello_bytes *hello);
    /* The two answers to link_requested, called from within it. A failed accept calls link_failed
     * and, where it can, turns the dialler away. reject frees the link. */
    void (*accept)(struct link *link, const struct hello_bytes *hello);
    void (*reject)(struct link *link, const struct hello_bytes *hello);
    /* Frees a link in any state, and lets the peer notice. Afterwards nothing reads the link's
     * frames from the send arena. Frames already sent should still get their chance to arrive. */
    void (*close)(struct link *link);

    /* Fills in a zeroed path, but for transport and tos: the link's, or with NULL the local end. */
    void (*describe)(struct transport *transport, const struct link *link, struct urds_path *path);
    /* Housekeeping, about every 50 ms under traffic. Returns when it must next run, or NEVER.
     * Times are CLOCK_MONOTONIC in nanoseconds. The engine holds no frame. */
    uint64_t (*tick)(struct transport *transport, uint64_t now);
    /* Every link that the engine knew of is closed, and nothing is pinned. */
    void (*destroy)(struct transport *transport);
};

struct transport_config {
    struct loop *loop;
    struct urds_addr local; /* the port is never 0; the address is :: for a wildcard endpoint */
    bool wildcard;
    const char *device; /* "DEV", "DEV:PORT" or NULL; valid only while opening */
    uint32_t receive_frames, frame_size;
    uint32_t keepalive_ms;
    uint32_t max_peers; /* also the limit on dials that have come in and not yet said hello */
    /* Page-aligned memory where most outgoing frames lie, for a transport that sends in place. */
    void *send_arena;
    size_t send_arena_size;
};

/* Opens a transport and listens. Fails through explain(), with -EADDRINUSE if the port is taken,
 * and with -ENODEV only if the address does not have this transport at all. */
typedef int transport_open_fn(const struct transport_config *config, struct transport **transport);

/* ---- Calls into the engine ----
 *
 * The first three may close other links, and the link itself. Make them only from a WATCH_CONTROL
 * handler, from a work item or from tick, and do not touch the link afterwards. */

/* A peer dials in. The addresses are as the medium reports them; their ports are ignored. */
void link_requested(struct link *link, const struct urds_addr *local,
                    const struct urds_addr *remote, const struct hello_bytes *hello);
void link_accepted(struct link *link, const struct hello_bytes *hello);
/* Something listens there, and turned the dial away with this data (all zeros if none). */
void link_rejected(struct link *link, const struct hello_bytes *hello);

/* Callable from anywhere, any number of times; the first cause counts. It only takes note. Later
 * the engine polls until nothing is left, so that a last goodbye is seen, and then calls close.
 * The text says what was observed; the engine adds the peer, the path and a general remedy. */
PRINTF_LIKE(3)
__attribute__((cold)) void link_failed(struct link *link, enum urds_reason reason,
                                       const char *format, ...);
/* Closes every failed link before it returns, for a transport that must let go of a device. The
 * same rule holds as for the first three. */
void links_reap(struct transport *transport);
