/* What the files of the verbs transport share. docs/internals/transports.md gives the reasons for
 * the numbers. */
#pragma once

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include "rds/base/device_pin.h"
#include "rds/transport/memory.h"
#include "rds/transport/verbs/verbs.h"

#define SEND_DEPTH 126U   /* unretired sends on one link; with the markers, a power of two */
#define CLOSE_MARKERS 2U  /* requests that closing a link may add */
#define INLINE_MAX 220U   /* with its headers, fills four 64-byte blocks of an mlx5 send queue */
#define CHAIN_MAX 32U     /* requests behind one doorbell */
#define BOUNCE_SLOTS 128U /* of FRAME_MAX, and one bit each; a larger frame takes a run of them */
#define COMPLETION_BATCH 32U
#define LINK_BUCKET_BITS 12U
#define ACK_TIMEOUT 16U /* 4.096 us << 16 is 268 ms */
#define RETRY_COUNT 6U  /* Soft-RoCE takes 7 to mean for ever */
#define RNR_RETRY_FOREVER 7U
#define READ_DEPTH 16U
#define LISTEN_BACKLOG 1024 /* the kernel's default limit */

/* A failed completion has no valid opcode, so the request's id says what it was. A receive's id is
 * the address of its struct receive_buffer, whose top bit is clear. A send's says how many sends
 * and bounce slots its completion retires. */
#define WR_SEND (1ULL << 63)
#define WR_MARKER (1ULL << 62)
#define WR_TRANSFER (1ULL << 61)
#define WR_TRANSFER_END (1ULL << 60)
#define WR_SLOTS_SHIFT 16U

/* Why a step of setup failed. It becomes urds_last_error, a link's failure or a refusal. */
struct fault {
    enum urds_reason reason;
    char text[196];
};

struct verbs {
    struct transport base;
    struct device *sole;    /* the device, while there is exactly one */
    struct device *devices; /* poll rotates this list */
    struct device *lender;  /* whose buffer is pinned */
    uint32_t lent_buffer;
    uint32_t calm_frames; /* since the last full poll, while may_overcommit is off */

    struct transport_config config;
    struct device_pin pin;
    struct rdma_event_channel *channel; /* NULL while a wildcard endpoint awaits a first device */
    struct watch channel_watch;
    struct rdma_cm_id *listener; /* NULL while the device is away */
    bool listener_in_doubt;      /* the address may have moved to another port */
    uint64_t next_retry;
    struct urds_path home; /* where a bound endpoint last listened */
    struct cds_list_head links;
    struct cds_list_head parked; /* closed links whose ids wait for the port or address */
};

struct receive_buffer {
    struct ibv_recv_wr request;
    struct ibv_sge piece;
    uint32_t index;
};

/* A device's subscription to the asynchronous events of its context. */
struct subscription {
    struct cds_list_head node;
    struct event_source *source;
    struct verbs *verbs;
};

/* What one endpoint holds on one RDMA device. */
struct device {
    /* Receiving */
    struct ibv_cq *cq;
    struct ibv_srq *srq;
    uint8_t *memory; /* the receive buffers, then the bounce slots */
    struct receive_buffer *buffers;
    struct ibv_recv_wr *spent; /* a chain of buffers that await reposting */
    uint32_t spent_count, repost_batch;
    uint32_t chores_at;    /* the spent_count at which a poll has more to do; 0 with a backlog */
    struct frame *backlog; /* frames that were polled while a link closed */
    uint32_t backlog_next, backlog_end;
    bool armed;
    struct ibv_wc completions[COMPLETION_BATCH]; /* of the last poll */

    /* Sending */
    uintptr_t arena;
    size_t arena_size;
    struct ibv_send_wr lone_request;
    struct ibv_sge lone_piece;
    uint32_t send_budget, send_capacity; /* completion queue entries for sends: free, in all */
    uint32_t link_count;
    uint32_t chain_length;
    uint32_t free_slots;
    __uint128_t free_slot_bits;
    uint8_t next_slot[BOUNCE_SLOTS]; /* links each link's queue of slots */
    uint8_t *slots;

    struct verbs *verbs;
    struct device *next;
    struct ibv_context *context;     /* librdmacm's, by which ids name the device */
    struct ibv_context *own_context; /* where our objects are made */
    /* Keeps librdmacm from closing the context, and hears of the device's removal. */
    struct rdma_cm_id *anchor;
    struct ibv_pd *pd;
    struct ibv_mr *memory_region, *arena_region;
    struct cds_list_head registrations; /* of the program's regions */
    struct ibv_comp_channel *wakeups;
    struct watch wakeup_watch;
    unsigned unacked_wakeups;
    struct subscription subscription;
    size_t memory_size;
    size_t buffer_size; /* from one receive buffer to the next */
    uint32_t inline_size;
    int max_qp;
    uint8_t read_depth;
    bool lost; /* nothing more will complete */

    struct ibv_send_wr chain[CHAIN_MAX];
    struct ibv_sge chain_pieces[CHAIN_MAX];
    uint8_t chain_bytes[CHAIN_MAX][INLINE_MAX];
    struct verbs_link *buckets[1U << LINK_BUCKET_BITS]; /* by queue pair number */
};

enum link_phase {
    PHASE_DIALLING,
    PHASE_REQUESTED, /* a peer's dial awaits our answer */
    PHASE_CONNECTED,
};

/* Sends are counted in batches. A batch is drawn whole from the device's budget, only its last
 * send is signalled, and that completion gives it back. */
struct verbs_link {
    struct link base;
    struct device *device; /* set together with qp */
    struct ibv_qp *qp;
    struct verbs_link *next_in_bucket;
    uint32_t qp_number;
    uint32_t inline_size;
    uint32_t batch_size, batch_left, batch_slots; /* of the open batch */
    uint32_t drawn;                               /* the open batch and all unretired ones */
    uint32_t slots_held;
    uint8_t oldest_slot, newest_slot;
    bool failed, closing;
    uint8_t markers_pending;
    uint32_t transfer_bytes, unsignalled_bytes; /* in flight; the newest of those */
    bool transfers_stopped;

    enum link_phase phase;
    struct cds_list_head node;
    struct rdma_cm_id *id;
    struct hello_bytes hello; /* a dial's, until the route is known */
    uint32_t peer_qp_number;
    uint8_t mtu;     /* enum ibv_mtu; the peer's limit until connected, and 0 if it named none */
    uint8_t own_mtu; /* the limit that we named */
    uint8_t read_depth, service_level, gid_index;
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

static inline struct verbs_link *verbs_find_link(struct device *device, uint32_t qp_number)
{
    struct verbs_link *link = *verbs_bucket(device, qp_number);
    while (link && unlikely(link->qp_number != qp_number))
        link = link->next_in_bucket;
    return link;
}

static inline const char *verbs_device_name(const struct ibv_context *context)
{
    return context->device->name;
}

/* How many READs a queue pair on the device may have under way, in both directions. */
static inline uint8_t verbs_read_depth(const struct ibv_device_attr *limits)
{
    return (uint8_t)min_u32(READ_DEPTH, min_u32((uint32_t)limits->max_qp_rd_atom,
                                                (uint32_t)limits->max_qp_init_rd_atom));
}

/* A short receive queue could fill with no full poll to show it. */
static inline bool verbs_shows_backlog(const struct transport_config *config)
{
    return config->receive_frames >= 2 * COMPLETION_BATCH;
}

/* send.c */
int verbs_send(struct link *base, const void *frame, uint32_t length);
int verbs_stage(struct link *base, const void *head, uint32_t head_length, const void *body,
                uint32_t body_length);
void verbs_push(struct link *base);
void verbs_prepare_sending(struct device *device);
void verbs_retire(struct verbs_link *link, uint32_t sends, uint32_t slots);
bool verbs_open_batch(struct verbs_link *link);
void verbs_close_batch(struct verbs_link *link, struct ibv_send_wr *last);

/* memory.c */
extern const struct memory_ops verbs_memory_ops;
void verbs_complete_transfer(struct verbs_link *link, const struct ibv_wc *completion);
void verbs_withdraw_all(struct device *device);

/* poll.c */
unsigned verbs_poll(struct transport *transport, struct frame *frames, unsigned max);
void verbs_arm(struct transport *transport);
void verbs_pin(struct transport *transport, const struct frame *frame);
void verbs_unpin(struct transport *transport);
void verbs_take_wakeups(struct watch *watch, uint32_t epoll_events);
int verbs_prepare_receiving(struct device *device);
/* Empties the completion queue. Frames wait in the backlog for the next poll. */
void verbs_drain(struct device *device);
void verbs_forget_frames(struct verbs_link *link);

/* device.c */
struct device *verbs_find_device(struct verbs *verbs, const struct ibv_context *context);
/* The endpoint's resources on the device that an id is bound to, made on first use. */
int verbs_device_for(struct verbs *verbs, struct rdma_cm_id *id, struct device **device,
                     struct fault *fault);
/* It has no links left. removed: the kernel is waiting for this process to let go. */
void verbs_release_device(struct device *device, bool removed);
void verbs_free_device(struct device *device);

/* queue_pair.c */
int verbs_create_qp(struct verbs_link *link, struct fault *fault);
int verbs_start_qp(struct verbs_link *link, struct fault *fault);
/* Gives what was sent a moment to arrive, then stops the queue pair. */
void verbs_stop_qp(struct verbs_link *link);
void verbs_destroy_qp(struct verbs_link *link);

/* connect.c */
struct link *verbs_dial(struct transport *transport, struct peer *peer, const struct route *route,
                        const struct hello_bytes *hello);
void verbs_accept(struct link *base, const struct hello_bytes *hello);
void verbs_reject(struct link *base, const struct hello_bytes *hello);
void verbs_take_cm_events(struct watch *watch, uint32_t epoll_events);

/* hang_up.c */
void verbs_close(struct link *base);
/* Ends the parked ids whose port and address are back. */
void verbs_retry_parked(struct verbs *verbs);
/* Ends the parked ids on a device, or with NULL on all, come what may. */
void verbs_drop_parked(struct verbs *verbs, const struct ibv_context *context);

/* listen.c */
/* Listens, unless the endpoint already does so in the right place. */
int verbs_listen(struct verbs *verbs, struct fault *fault);
void verbs_stop_listening(struct verbs *verbs);
/* A new id that is bound to the address, or -errno. */
int verbs_bind(struct verbs *verbs, const struct urds_addr *addr, struct rdma_cm_id **id);

/* ports.c */
int verbs_check_pin(const struct verbs *verbs, const struct rdma_cm_id *id, struct fault *fault);
int verbs_check_pin_exists(const struct device_pin *pin);
/* Whether the kernel supports RDMA, but has no device yet. */
bool verbs_awaits_first_device(void);
/* Whether the interface that has the address belongs to an RDMA port, be that up or down. */
bool verbs_interface_has_rdma(const struct urds_addr *addr);
/* An id's address, with port 0 and, if it is link-local, the scope of the id's local address. */
void verbs_id_address(const struct verbs *verbs, struct rdma_cm_id *id, const struct sockaddr *from,
                      struct urds_addr *addr);
/* enum ibv_mtu, or 0 if the port does not say. */
uint8_t verbs_port_mtu(const struct rdma_cm_id *id);
int verbs_check_port(const struct rdma_cm_id *id, struct fault *fault);
void verbs_describe_id(const struct rdma_cm_id *id, uint8_t mtu, struct urds_path *path);

/* async.c */
int verbs_subscribe(struct device *device, struct fault *fault);
void verbs_unsubscribe(struct device *device, bool removed);
/* Makes librdmacm let go of a device that is being removed. */
void verbs_sever(const struct ibv_context *context);

/* recover.c */
struct device_event {
    struct ibv_context *context;
    const void *object; /* the queue that it is about; only for comparing, as it may be gone */
    enum ibv_event_type type;
    uint32_t qp_number;
    int port;
};

void verbs_handle_device_event(struct verbs *verbs, const struct device_event *event);
void verbs_lose_device(struct verbs *verbs, struct ibv_context *context, bool removed,
                       const char *cause);

/* failure.c */
/* Fills in the fault and returns code, which is -errno. */
PRINTF_LIKE(4)
COLD int verbs_fault(struct fault *fault, int code, enum urds_reason reason, const char *format,
                     ...);
COLD int verbs_memory_fault(struct fault *fault, const struct device *device, const char *what,
                            int error);
COLD void verbs_completion_fault(struct fault *fault, const char *what,
                                 const struct ibv_wc *completion);
COLD void verbs_cm_fault(struct fault *fault, bool dialling, enum rdma_cm_event_type type,
                         int status);
PRINTF_LIKE(3)
COLD void verbs_fail(struct verbs_link *link, enum urds_reason reason, const char *format, ...);
COLD void verbs_fail_completion(struct verbs_link *link, const struct ibv_wc *completion);
COLD void verbs_fail_cm_event(struct verbs_link *link, enum rdma_cm_event_type type, int status);
COLD void verbs_fail_device(struct device *device, const char *call, int error);
/* "8388608 bytes" or "unlimited". Returns text. */
const char *verbs_memlock_limit(char text[32]);
