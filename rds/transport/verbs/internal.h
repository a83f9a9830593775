/* What the files of the verbs transport share. rds/rdma sets its connections up and tears them
 * down; this folder has the queues and the data path. docs/internals/transports.md has the sizes.
 */
#pragma once

#include "rds/rdma/connection.h"
#include "rds/rdma/dma_buffer.h"
#include "rds/rdma/locked_memory.h"
#include "rds/transport/memory.h"
#include "rds/transport/rendezvous.h"
#include "rds/transport/verbs/verbs.h"

/* With its headers, this much inline data fills four 64-byte blocks of an mlx5 send queue. */
#define INLINE_MAX 220U
#define CHAIN_MAX 32U /* work requests behind one doorbell */
#define SCALE_MAX 4U  /* see sizes.c */
/* Each step of the scale adds a bank of bounce slots. A large frame takes several in a row. */
#define BANK_SLOTS 128U
#define BOUNCE_BYTES (1U << 20)
#define COMPLETION_BATCH 32U
#define LINK_BUCKET_BITS 12U

/* The opcode of a failed completion is not valid, so wr_id says what the work request was. For a
 * receive it is the address of a struct receive_buffer, whose top bit is clear. For a send it has
 * these flags, and the numbers of sends and of bounce slots that the completion frees. */
#define WR_SEND (1ULL << 63)
#define WR_TRANSFER (1ULL << 61)
#define WR_TRANSFER_END (1ULL << 60)
#define WR_FETCH (1ULL << 59)
#define WR_SLOTS_SHIFT 16U

struct verbs {
    struct transport base;
    struct device *only_device; /* NULL unless there is exactly one */
    struct device *devices;     /* poll rotates this list, to be fair to them */
    struct receive_buffer *pinned;
    uint32_t frames_since_full_poll; /* counted only while may_overcommit is off */

    struct transport_config config;
    uint32_t scale; /* of its buffers; 0 until they have been sized */
    struct device_pin pin;
    struct cm_channel channel;
    struct rdma_cm_id *listener; /* NULL while no device has our address */
    bool address_may_have_moved;
    uint64_t retry_listening_at;
    struct urds_path bound_port; /* where an endpoint with one address last listened */
    struct cds_list_head links;
    struct cds_list_head closed_links; /* oldest first; their queue pairs are being flushed */
};

struct receive_buffer {
    struct ibv_recv_wr request; /* its next field also links the repost list and the backlog */
    struct ibv_sge sge;
    struct receive_pool *pool;
    /* These two describe the frame while the buffer is in the backlog. */
    struct verbs_link *link;
    uint32_t length;
};

/* The buffers of a shared receive queue, or of one link's own receive queue. */
struct receive_pool {
    struct device *device;   /* NULL once it is released, and kept only for a pinned frame */
    struct verbs_link *link; /* NULL for a shared receive queue */
    struct dma_buffer memory;
    uint32_t count;
    struct receive_buffer buffers[];
};

/* What one endpoint holds on one RDMA device. */
struct device {
    /* Receiving */
    struct ibv_cq *cq;
    struct ibv_srq *srq;           /* NULL if the device has none; each link then has a pool */
    struct ibv_recv_wr *to_repost; /* buffers that a later poll will post again */
    uint32_t repost_count, repost_batch;
    /* A poll takes its slow path once repost_count reaches this. It is 0 if there may be a
     * backlog, and otherwise repost_batch. */
    uint32_t slow_poll_at;
    /* Frames that were taken from the completion queue outside a poll, oldest first. */
    struct ibv_recv_wr *backlog, **backlog_end;
    bool armed;
    bool has_cq_event;                           /* it has woken us, and is still unread */
    struct ibv_wc completions[COMPLETION_BATCH]; /* of the last poll */

    /* Sending */
    uintptr_t arena;
    size_t arena_size;
    /* For one unsignalled send: inline, or from the arena. They share the element. */
    struct ibv_send_wr inline_request, arena_request;
    struct ibv_send_wr *refused;
    struct ibv_sge single_sge;
    uint32_t send_capacity; /* the completion queue's entries for sends */
    uint32_t send_budget;   /* how many of those no link has reserved */
    uint32_t link_count;
    uint32_t chain_length;
    uint32_t slot_size, slot_count, free_slots;
    __uint128_t free_slot_bits[SCALE_MAX];
    uint16_t next_slot[SCALE_MAX * BANK_SLOTS]; /* chains each link's slots, oldest first */
    struct dma_buffer bounce;

    struct verbs *verbs;
    struct device *next;
    struct adapter adapter;
    struct ibv_td *thread_domain;
    struct ibv_pd *queue_pd; /* the domain to create queues in */
    struct ibv_mr *arena_mr;
    struct receive_pool *shared_pool;
    uint32_t link_receives;             /* the buffers in all the links' own pools */
    struct cds_list_head registrations; /* of the program's regions, and of message buffers */
    struct ibv_comp_channel *comp_channel;
    struct watch comp_watch;
    unsigned unacked_cq_events;
    uint32_t inline_size;
    bool lost; /* the next tick will release it */

    struct ibv_send_wr chain[CHAIN_MAX];
    struct ibv_sge chain_sges[CHAIN_MAX];
    uint8_t chain_bytes[CHAIN_MAX][INLINE_MAX];
    struct verbs_link *buckets[1U << LINK_BUCKET_BITS]; /* by queue pair number */
};

/* Sends are counted in batches. A link reserves a whole batch from the device's budget and signals
 * only its last send, whose completion gives the batch back. */
struct verbs_link {
    struct link base;
    struct device *device; /* set together with the queue pair */
    struct verbs_link *next_in_bucket;
    uint32_t qp_number;
    uint32_t inline_size, send_depth;
    uint32_t batch_size, batch_left, batch_slots; /* of the open batch */
    uint32_t reserved_sends; /* in the open batch, and in batches that have not completed */
    uint32_t slots_held;
    uint16_t oldest_slot, newest_slot;
    bool failed, closed;
    uint32_t transfer_bytes;    /* of READs and WRITEs that have not completed */
    uint32_t unsignalled_bytes; /* the part of those since the last signalled request */
    bool transfers_stopped;
    struct cm_connection cm;

    struct cds_list_head node;
    struct receive_pool *pool; /* only on a device without a shared receive queue */
    bool last_wqe_reached;
    uint64_t destroy_at;      /* once closed: when we stop waiting for that event, or 0 */
    struct hello_bytes hello; /* of a dial, kept until the route is resolved */
};

static inline struct verbs *verbs_of(struct transport *transport)
{
    return container_of(transport, struct verbs, base);
}

static inline struct verbs_link *verbs_link_of(struct link *link)
{
    return container_of(link, struct verbs_link, base);
}

static inline struct verbs_link **verbs_bucket(struct device *device, uint32_t qp_number)
{
    return &device->buckets[(qp_number * 0x9E3779B1U) >> (32 - LINK_BUCKET_BITS)];
}

/* Finds only links that are open. */
static inline struct verbs_link *verbs_find_link(struct device *device, uint32_t qp_number)
{
    struct verbs_link *link = *verbs_bucket(device, qp_number);

    while (link && unlikely(link->qp_number != qp_number))
        link = link->next_in_bucket;
    return link;
}

static inline struct device *verbs_find_device(struct verbs *verbs,
                                               const struct ibv_context *cm_context)
{
    struct device *device = verbs->devices;

    while (device && device->adapter.cm_context != cm_context)
        device = device->next;
    return device;
}

/* The device of an endpoint that has one address, or NULL while it is missing. */
static inline struct device *verbs_bound_device(struct verbs *verbs)
{
    struct device *device =
        verbs->listener ? verbs_find_device(verbs, verbs->listener->verbs) : verbs->only_device;

    return device && !device->lost ? device : NULL;
}

/* A poll that returns a full batch is our sign that the receive queue is filling up. A short queue
 * could fill without ever giving that sign, so it may not be overcommitted. */
static inline bool verbs_can_overcommit(const struct transport_config *config)
{
    return config->receive_frames >= 2 * COMPLETION_BATCH;
}

/* Each file calls only the files before it. */

/* ---- failure.c ---- */

COLD void verbs_fail(struct verbs_link *link, const struct cause *cause);
/* A call on the link's queue pair returned this errno. */
COLD void verbs_fail_call(struct verbs_link *link, const char *call, int error);
COLD void verbs_fail_completion(struct verbs_link *link, const struct ibv_wc *completion);
/* Fails all the device's links. It is safe on the fast path, as it leaves the rest to the tick. */
COLD void verbs_fail_device(struct device *device, const char *call, int error);

/* ---- sizes.c ---- */

/* Completes the config for the port that the id is bound to. Only the first call has an effect. The
 * id is NULL for a wildcard endpoint, which has no port of its own. */
void verbs_size_endpoint(struct verbs *verbs, const struct rdma_cm_id *id);
void verbs_size_bounce(struct device *device, const struct rdma_cm_id *id);

static inline size_t verbs_bounce_size(const struct device *device)
{
    return (size_t)device->slot_count * device->slot_size;
}

/* ---- thread_domain.c ---- */

/* Sets queue_pd. It cannot fail. */
void verbs_open_thread_domain(struct device *device);
/* The device's queues must be gone. */
void verbs_close_thread_domain(struct device *device);

/* ---- send.c ---- */

int verbs_send(struct link *base, const void *frame, uint32_t length);
int verbs_batch_add(struct link *base, const void *head, uint32_t head_length, const void *body,
                    uint32_t body_length);
void verbs_batch_send(struct link *base);
void verbs_prepare_sending(struct device *device);
/* Returns false if the link or the device has no room for another send. */
bool verbs_open_batch(struct verbs_link *link);
/* Ends the open batch at this work request, and makes it signalled. */
void verbs_close_batch(struct verbs_link *link, struct ibv_send_wr *last);
/* Gives the link's oldest reserved sends and bounce slots back to the device. */
void verbs_free_sends(struct verbs_link *link, uint32_t sends, uint32_t slots);

/* ---- memory.c ---- */

extern const struct memory_ops verbs_memory_ops;
void verbs_complete_transfer(struct verbs_link *link, const struct ibv_wc *completion);
void verbs_deregister_all(struct device *device);

/* ---- rendezvous.c ---- */

extern const struct rendezvous_ops verbs_rendezvous_ops;
/* As in struct transport. It is 0 if the process may lock too little memory. */
uint32_t verbs_rendezvous_min(void);

/* ---- receive_pool.c ---- */

size_t verbs_pool_size(const struct device *device, uint32_t count);
/* link is NULL for the shared receive queue. Returns NULL, with errno set, on a failure. */
struct receive_pool *verbs_create_pool(struct device *device, struct verbs_link *link,
                                       uint32_t count);
/* Posts every buffer. Returns 0 or an errno. */
int verbs_post_pool(struct receive_pool *pool);
/* Its queue is destroyed, and none of its buffers is left in a list. The pool may be NULL. */
void verbs_release_pool(struct receive_pool *pool);
void verbs_free_pool(struct receive_pool *pool);

/* ---- poll.c ---- */

unsigned verbs_poll(struct transport *transport, struct frame *frames, unsigned max);
void verbs_arm(struct transport *transport);
void verbs_pin(struct transport *transport, const struct frame *frame);
void verbs_unpin(struct transport *transport);
void verbs_take_cq_event(struct watch *watch, uint32_t epoll_events);
/* Empties the completion queue. Its frames wait in the backlog for the next poll. */
void verbs_drain(struct device *device);
/* Drops a closed link's frames from the backlog, and its own buffers from the repost list. */
void verbs_forget_frames(struct verbs_link *link);

/* ---- device.c ---- */

/* Gives the endpoint's resources on the device that an id is bound to, creating them if needed. */
int verbs_device_for(struct verbs *verbs, const struct rdma_cm_id *id, struct device **device,
                     struct cause *cause);
/* The device must have no queue pair left. `removed` is as for adapter_close. */
void verbs_release_device(struct device *device, bool removed);

/* ---- queue_pair.c ---- */

int verbs_create_qp(struct verbs_link *link, struct cause *cause);
int verbs_start_qp(struct verbs_link *link, struct cause *cause);
int verbs_link_capacity(struct transport *transport, uint64_t locked_limit);

/* ---- close.c ---- */

void verbs_close(struct link *base);
/* The queue pair will take no more buffers from the shared receive queue. */
void verbs_last_wqe_reached(struct device *device, const struct async_event *event);
/* Destroys the closed links that have waited long enough. Returns the next such time, or NEVER. */
uint64_t verbs_expire_closed_links(struct verbs *verbs, uint64_t now);
/* Destroys the device's closed links without waiting. */
void verbs_destroy_closed_links(struct device *device);

/* ---- listen.c ---- */

/* Starts to listen, unless the endpoint already does so on the port that has its address. */
int verbs_listen(struct verbs *verbs, struct cause *cause);
/* Moves to the port that has the address now. Call it only where links may be closed. */
void verbs_follow_address(struct cm_channel *channel);

/* ---- device_events.c ---- */

void verbs_handle_async_event(struct cm_channel *channel, const struct async_event *event);
/* Closes the device's links and releases it. The words follow its name in each link's failure. */
void verbs_lose_device(struct verbs *verbs, struct ibv_context *cm_context, bool removed,
                       const char *words);

/* ---- connect.c ---- */

struct link *verbs_dial(struct transport *transport, struct peer *peer, const struct route *route,
                        const struct hello_bytes *hello);
void verbs_accept(struct link *base, const struct hello_bytes *hello);
void verbs_reject(struct link *base, const struct hello_bytes *hello);
void verbs_handle_cm_event(struct cm_channel *channel, const struct cm_event *event);
