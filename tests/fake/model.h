/* The fake provider's objects. One lock protects them all, and only the exported calls take it.
 *
 * With FAKE_FABRIC they lie in shared memory, at the same address in every process. They may then
 * point only at each other, and each records the process whose memory and descriptors it names. */
#pragma once

#include <net/if.h>
#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <urcu/list.h>

#include "rds/base/util.h"
#include "tests/fake/fake.h"
#include "tests/fake/profiles.h"

#define FAKE_PORTS 2
#define FAKE_GIDS 8
#define FAKE_INLINE_MAX 256 /* the most that a queue pair may ask for and get */
#define FAKE_GROUPS 16
#define FAKE_MULTICAST_LID 0xC001
#define FAKE_VENDOR 0x15B3
#define FAKE_ECE_OPTIONS 0x5U

struct fake_fabric {
    pthread_mutex_t lock;
    struct cds_list_head devices, qps, ids;
    unsigned objects, waiting_for_buffers;
    uint32_t last_key, last_connection;
    uint64_t now_ps, delay_ps; /* the delay is 0 unless the wire is timed */
    /* The allocator of the shared memory */
    size_t used;
    void *free_blocks[32];
};

/* A descriptor that is readable while it has been raised more often than lowered. */
struct fake_signal {
    pid_t owner;
    int fd;
    unsigned count;
};

struct fake_port {
    struct ibv_gid_entry gids[FAKE_GIDS];
    bool down, stalled, gets_no_multicast;
    unsigned drops_one_in, datagrams;
    uint64_t sends_until_ps, receives_until_ps;
};

struct fake_device {
    struct ibv_device device;
    struct cds_list_head node, contexts;
    unsigned profile, number;
    struct fake_settings settings; /* its strings are not kept */
    char interface[IF_NAMESIZE];
    struct fake_port ports[FAKE_PORTS + 1]; /* counted from 1 */
    struct fake_counts counts;
    enum ibv_wc_status next_send_status, next_read_status;
    unsigned objects, neighbour_timeout_us;
    int bind_error;
    bool removed, holds_path_queries;
};

struct fake_context {
    union {
        struct verbs_context extended;
        struct {
            char operations[offsetof(struct verbs_context, context)];
            struct ibv_context context;
        };
    };
    struct fake_device *device;
    struct cds_list_head node, events;
    struct fake_signal signal;
    bool is_librdmacms;
};

struct fake_place {
    struct fake_device *device;
    int port, gid_index;
};

struct fake_completion {
    struct ibv_wc wc;
    struct fake_qp *qp; /* NULL once it is destroyed */
    unsigned long sends_done;
    uint64_t ticks;
};

struct fake_cq {
    union {
        struct ibv_cq cq;
        struct ibv_cq_ex extended;
    };
    uint64_t fields; /* that the extended queue may be asked for */
    struct fake_completion current;
    bool is_polling;
    struct fake_completion *ring;
    unsigned long head, tail;
    unsigned users, unread, unacked;
    size_t locked_bytes;
    bool armed;
};

struct fake_receive {
    uint64_t id;
    struct ibv_sge sge;
};

struct fake_receive_queue {
    struct fake_receive *ring;
    unsigned long head, tail, size;
};

struct fake_srq {
    struct ibv_srq srq;
    struct fake_receive_queue queue;
    unsigned users;
    size_t locked_bytes;
};

struct fake_send {
    struct ibv_send_wr request;
    struct ibv_sge sge;
    bool is_inline;
    enum {
        SEND_POSTED,
        SEND_OUTWARD,
        SEND_RETURNING
    } stage; /* on the timed wire */
    uint64_t due_ps;
    uint8_t bytes[FAKE_INLINE_MAX];
};

struct fake_qp {
    struct ibv_qp qp;
    struct cds_list_head node;
    struct ibv_qp_cap cap;
    struct ibv_qp_attr path; /* as given for RTR */
    struct fake_qp *peer;
    struct fake_send *ring;
    unsigned long posted, done, polled;
    struct fake_receive_queue own_receives;
    struct fake_receive unfinished; /* taken from the SRQ, and not yet flushed */
    bool has_unfinished, signals_all;
    unsigned unacked_events;
    uint32_t ece_wanted, ece_options;
    size_t locked_bytes;
    int port;
    uint8_t rnr_retry;
    uint32_t qkey;
    union ibv_gid groups[FAKE_GROUPS]; /* all zeros where an entry is free */
};

/* ---- fabric.c ---- */

extern struct fake_fabric *fake;

/* Holds the lock until the end of the block. */
#define FAKE_LOCKED __attribute__((cleanup(fake_unlock), unused)) int locked = fake_lock()
int fake_lock(void);
void fake_unlock(const int *unused);

PRINTF_LIKE(1) _Noreturn void fake_violation(const char *format, ...);
#define REQUIRE(condition, ...) ((condition) ? (void)0 : fake_violation(__VA_ARGS__))

/* Sets up the fabric, in a file in that folder unless it is NULL, and then calls populate if no
 * other process has done so. */
void fake_attach(const char *folder, void (*populate)(void));
/* This process, as the owner of an object. It is 0 when no memory is shared. */
pid_t fake_self(void);
/* Zeroed memory. */
void *fake_allocate(size_t size);
void fake_free(void *memory);
/* The same, but counted so that a leak shows. device may be NULL. */
void *fake_new(struct fake_device *device, size_t size);
void fake_delete(struct fake_device *device, void *object);
/* Returns false if one of the two processes has gone. */
bool fake_copy(pid_t to_owner, void *to, pid_t from_owner, const void *from, size_t length);
/* Returns the descriptor, or -1. */
int fake_signal_open(struct fake_signal *signal);
void fake_signal_raise(struct fake_signal *signal);
void fake_signal_lower(struct fake_signal *signal);
void fake_require_nonblocking(int fd);

static inline size_t fake_power_of_two(size_t least)
{
    return least > 1 ? 1UL << (64 - __builtin_clzl(least - 1)) : least;
}

static inline struct fake_context *fake_context_of(struct ibv_context *context)
{
    return container_of(context, struct fake_context, context);
}

static inline struct fake_device *fake_device_of(struct ibv_context *context)
{
    return fake_context_of(context)->device;
}

static inline const struct fake_profile *fake_profile_of(const struct fake_device *device)
{
    return &fake_profiles[device->profile];
}

static inline struct fake_cq *fake_cq_of(struct ibv_cq *cq)
{
    return container_of(cq, struct fake_cq, cq);
}

static inline struct fake_srq *fake_srq_of(struct ibv_srq *srq)
{
    return container_of(srq, struct fake_srq, srq);
}

static inline struct fake_qp *fake_qp_of(struct ibv_qp *qp)
{
    return container_of(qp, struct fake_qp, qp);
}

static inline struct fake_receive_queue *fake_receives_of(struct fake_qp *pair)
{
    return pair->qp.srq ? &fake_srq_of(pair->qp.srq)->queue : &pair->own_receives;
}

/* ---- devices.c ---- */

bool fake_locate(const union ibv_gid *address, struct fake_place *place);
/* The GID that packets from this address carry. */
union ibv_gid fake_gid_at(const struct fake_place *place);
/* librdmacm's context in this process. It is opened at first use and never closed. */
struct ibv_context *fake_cm_context(struct fake_device *device);
void fake_free_device(struct fake_device *device);

/* ---- async.c ---- */

void fake_raise_on_device(struct fake_device *device, enum ibv_event_type type, int port);
void fake_raise_on_qp(struct fake_qp *pair, enum ibv_event_type type);
/* Drops the context's unread events about one queue pair, or with NULL all of them. */
void fake_drop_events(struct fake_context *context, const struct fake_qp *pair);

/* ---- locked_memory.c ---- */

/* Counts whole pages against the limit. Returns false, with errno set, if they do not fit. */
bool fake_pin(struct fake_device *device, size_t bytes);
void fake_unpin(struct fake_device *device, size_t bytes);

/* ---- memory.c ---- */

/* These give the memory. For a bad key or range the first aborts, and the second gives NULL. */
void *fake_reach_local(const struct ibv_pd *pd, const struct ibv_sge *sge, bool writes);
void *fake_reach_remote(const struct ibv_pd *pd, const struct ibv_sge *sge, bool writes);
void fake_use_pd(struct ibv_pd *pd, int change);
/* Gives a context the calls for thread domains and parent domains. */
void fake_offer_thread_domains(struct fake_context *context);

/* ---- completions.c ---- */

void fake_complete(struct ibv_cq *cq, const struct fake_completion *completion);
/* The queue pair is being destroyed. */
void fake_disown_completions(struct ibv_cq *cq, const struct fake_qp *pair);
bool fake_take_completion(struct fake_cq *queue, struct fake_completion *completion);
int fake_poll_cq(struct ibv_cq *cq, int max, struct ibv_wc *completions);
int fake_arm_cq(struct ibv_cq *cq, int solicited_only);

/* ---- queues.c ---- */

struct fake_qp *fake_find_qp(uint32_t number);

/* ---- wire.c ---- */

int fake_post_send(struct ibv_qp *qp, struct ibv_send_wr *request, struct ibv_send_wr **refused);
int fake_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *request, struct ibv_recv_wr **refused);
int fake_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *request,
                       struct ibv_recv_wr **refused);
pid_t fake_owner_of(struct fake_qp *pair);
bool fake_has_receive(struct fake_qp *pair);
struct fake_receive fake_take_receive(struct fake_qp *pair);
void fake_enter_error_state(struct fake_qp *pair);
void fake_flush_unfinished(struct fake_qp *pair);
/* For the timed wire: carries out a request that must succeed, and completes the oldest one. */
void fake_move_bytes(struct fake_qp *pair, const struct fake_send *send);
void fake_finish_send(struct fake_qp *pair, enum ibv_wc_status status);
/* Delivers or flushes every send that can be. */
void fake_run_wire(void);

/* ---- datagrams.c ---- */

uint16_t fake_lid_at(const struct fake_place *place);
void fake_send_datagram(struct fake_qp *pair, const struct fake_send *send);

/* ---- timestamps.c ---- */

uint64_t fake_ticks(const struct fake_device *device);
void fake_offer_timestamps(struct fake_context *context);

/* ---- cm_ids.c ---- */

void fake_cm_announce_removal(struct fake_device *device);
