/* The contract between the engine and a transport.
 *
 * A transport carries opaque frames over links, and a link is one connection: a queue pair, a
 * socket or a pair of rings. It delivers each frame whole, in order and at most once, until the
 * link fails. The engine does the rest: sequence numbers, acknowledgements, credits, keepalives,
 * connection timeouts and reconnecting. To "dial" is to be the side that connects.
 *
 * Everything here runs on the endpoint's current owner (see rds/base/loop.h), one thread at a time,
 * so a transport needs no locks. None of its calls may block.
 *
 * CONTRIBUTING.md has the steps for adding a transport. */
#pragma once

#include <stdbool.h>
#include <urds.h>

#include "rds/base/util.h"

#define FRAME_MIN 48U   /* a header with no payload */
#define FRAME_MAX 8192U /* two packets at the largest RDMA MTU; see also large_frame */
#define HELLO_SIZE 32U  /* private data of a connection; rdma_cm allows 56 */

struct engine;
struct loop;
struct memory_ops;
struct peer;
struct rendezvous_ops;

struct transport {
    const struct transport_ops *ops;
    /* Set by the transport: how many frames all its peers together may have on their way here. */
    uint32_t credit_pool;
    /* Set by the transport while it is safe to grant more credits than the pool holds: a frame that
     * finds no buffer is merely retried, and there has been no backlog lately. */
    bool may_overcommit;
    /* If this is not 0, frames may be this long in both directions, on links whose other end also
     * accepts that size. */
    uint32_t large_frame;
    /* Set by the transport: the shortest message that is worth a rendezvous, or 0 if it has none.
     */
    uint32_t rendezvous_min;
    /* Set by the transport if each dial loads a service that the whole fabric shares. A peer that
     * keeps failing is then dialled less often. */
    bool dials_are_costly;
    /* Set by the transport if a frame costs less than the receiver's copy of a packed message. */
    bool frames_are_cheap;
    /* Set by the transport if it has made a larger send arena, to replace the one in its config. */
    void *own_arena;
    size_t own_arena_size;
    /* The remaining fields belong to the engine, and must start zeroed. */
    uint32_t credits_allocated, credit_holders, link_count;
    struct engine *engine;
};

/* A transport embeds this in its own link struct. */
struct link {
    struct transport *transport;
    struct peer *peer; /* belongs to the engine */
    /* Set by the transport if the link has receive buffers of its own: the most credits that the
     * peer may hold. Otherwise 0. */
    uint32_t max_window;
};

/* A received frame. The data is 8-byte aligned, and may lie in memory that the peer can still
 * write. The length is a private copy that the transport has checked: it is at least FRAME_MIN, and
 * at most FRAME_MAX or large_frame. */
struct frame {
    const uint8_t *data;
    struct link *link;
    uint32_t length;
    uint32_t tag; /* for the transport's own use, to identify the frame in pin */
};

/* The private data that is exchanged while connecting. It is opaque to transports. If the peer sent
 * less, pad it with zeros; if more, truncate it. */
struct hello_bytes {
    uint8_t bytes[HELLO_SIZE];
};

/* The ports are the two endpoints' listening ports. */
struct route {
    struct urds_addr local, remote;
    uint8_t tos;
};

/* See the fields packets_sent, packets_resent and packets_duplicated of struct urds_link_info. */
struct packet_counts {
    uint64_t sent, resent, duplicated;
};

struct transport_ops {
    enum urds_transport id;
    const struct memory_ops *memory;         /* memory.h; NULL if transfers go by copying */
    const struct rendezvous_ops *rendezvous; /* rendezvous.h; used only if rendezvous_min is set */

    /* ---- Fast path: no lock, no allocation, and no system call that the medium does not need.
     *
     * send and batch_add return 0, or -EAGAIN if there is no room. The engine then tries again
     * after each poll, and an armed transport must wake its owner when room appears. On a failed
     * link they call link_failed and return -EAGAIN. The engine starts sending on a dialled link
     * after link_accepted, and on an accepted link after it has polled that link's first frame.
     *
     * The bytes are valid only during the call, with one exception. A frame that is passed as one
     * buffer and lies in the send arena stays unchanged until the peer has it or the link is
     * closed, so the transport may send it without copying. */

    /* Sends one frame at once. The engine never calls it while the link has an unsent batch. It may
     * also return a positive errno without calling link_failed. The engine then tries again at once
     * with batch_add and batch_send, which report the failure. */
    int (*send)(struct link *link, const void *frame, uint32_t length);
    /* Adds a frame to the link's batch. The frame is the head followed by the body, which may be
     * empty. After this call, even if it returned -EAGAIN, the engine calls batch_send on the link
     * before it calls anything else. */
    int (*batch_add)(struct link *link, const void *head, uint32_t head_length, const void *body,
                     uint32_t body_length);
    /* Sends the batch. */
    void (*batch_send)(struct link *link);
    /* Takes back the frames that the last poll returned, and returns up to max new ones, chosen
     * fairly among the links. It returns 0 only if no frame is waiting or max is 0. It never
     * returns a frame of a closed link. */
    unsigned (*poll)(struct transport *transport, struct frame *frames, unsigned max);
    /* Asks that a WATCH_DATA descriptor become ready when the next frame arrives. The engine polls
     * once more before it sleeps, and may arm again without having slept. */
    void (*arm)(struct transport *transport);

    /* ---- Frames that the application has borrowed ---- */

    /* Keeps one frame of the last poll readable until unpin, even through later polls, the closing
     * of its link and the loss of its device. At most one frame is pinned at a time. */
    void (*pin)(struct transport *transport, const struct frame *frame);
    void (*unpin)(struct transport *transport);

    /* ---- Links. The engine holds no frame when it closes one. ---- */

    /* Starts to connect, and returns NULL only if out of memory. The transport reports the outcome,
     * even one that it knows at once, through link_accepted, link_rejected or link_failed. It must
     * therefore set link->peer before anything can fail. */
    struct link *(*dial)(struct transport *transport, struct peer *peer, const struct route *route,
                         const struct hello_bytes *hello);
    /* Whether the peer's host has yet to answer a dial at all. The engine then replaces the dial
     * sooner. Leave it NULL if that is unknown, or if dials load a service that others share. */
    bool (*host_is_silent)(const struct link *link);
    /* The engine calls one of these two from within link_requested. An accept that fails calls
     * link_failed and, if it can, rejects the connection. reject frees the link. */
    void (*accept)(struct link *link, const struct hello_bytes *hello);
    void (*reject)(struct link *link, const struct hello_bytes *hello);
    /* Frees a link in any state, in a way that the peer notices. Afterwards nothing may read the
     * link's frames from the send arena. It does not wait for frames that are still on their way:
     * after a goodbye, the engine keeps the link open until the peer has closed its end. */
    void (*close)(struct link *link);

    /* Fills in a zeroed path, except for its transport and tos fields. It describes the link, or
     * only the local end if link is NULL. */
    void (*describe)(struct transport *transport, const struct link *link, struct urds_path *path);
    /* As urds_link_capacity. It is NULL if the transport locks no memory. */
    int (*link_capacity)(struct transport *transport, uint64_t locked_limit);
    /* Adds to the totals what the link has sent since the previous call. It is NULL if the medium
     * has no counters for a single connection. */
    void (*count_packets)(struct link *link, struct packet_counts *totals);
    /* Periodic work, which runs about every 50 ms while there is traffic. It returns the time at
     * which it must next run, or NEVER. Times are CLOCK_MONOTONIC, in nanoseconds. The engine holds
     * no frame during the call. */
    uint64_t (*tick)(struct transport *transport, uint64_t now);
    /* By the time of this call the engine has closed all its links, and no frame is pinned. */
    void (*destroy)(struct transport *transport);
};

struct transport_config {
    struct loop *loop;
    struct urds_addr local; /* the port is never 0; the address is :: for a wildcard endpoint */
    bool wildcard;
    bool small;              /* see URDS_OPEN_SMALL */
    const char *device;      /* "DEV", "DEV:PORT" or NULL; valid only while opening */
    uint32_t receive_frames; /* 0 leaves the choice to the transport */
    uint32_t frame_size;
    uint32_t keepalive_ms;
    uint32_t max_peers; /* also limits incoming connections that have not yet sent a hello */
    /* The send arena is page-aligned memory in which most outgoing frames lie. A transport can
     * register it once and then send from it without copying. */
    void *send_arena;
    size_t send_arena_size;
};

/* Opens a transport and listens. Fails through explain(), with -EADDRINUSE if the port is taken,
 * and with -ENODEV only if the address does not have this transport at all. */
typedef int transport_open_fn(const struct transport_config *config, struct transport **transport);

/* ---- Calls into the engine ----
 *
 * The first three may close any link, including the one that is passed. Call them only from a
 * WATCH_CONTROL handler, a work item or tick, and do not touch the link afterwards. */

/* A peer asks to connect. Pass the addresses as the medium reports them; their ports are
 * ignored. */
void link_requested(struct link *link, const struct urds_addr *local,
                    const struct urds_addr *remote, const struct hello_bytes *hello);
void link_accepted(struct link *link, const struct hello_bytes *hello);
/* A listener rejected our request. hello is the private data of the rejection, or all zeros. */
void link_rejected(struct link *link, const struct hello_bytes *hello);

/* Marks the link as failed. It may be called from anywhere and any number of times, and the first
 * cause is kept. The engine later polls until nothing is left, so that it sees a last goodbye, and
 * then calls close. The text should say what was observed. The engine adds the peer, the path and a
 * general remedy. */
PRINTF_LIKE(3)
__attribute__((cold)) void link_failed(struct link *link, enum urds_reason reason,
                                       const char *format, ...);
/* Closes every failed link before it returns, for a transport that must release a device. Call it
 * only where link_requested may be called. */
void links_close_failed(struct transport *transport);
