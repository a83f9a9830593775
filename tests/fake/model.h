/* The fake provider's objects. One lock guards them all; only the exported calls take it. */
#pragma once

#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <urcu/list.h>

#include "rds/base/util.h"
#include "tests/fake/fake.h"

#define FAKE_PORTS 2
#define FAKE_GIDS 8
#define FAKE_INLINE_MAX 512

struct fake_port {
    struct ibv_gid_entry gids[FAKE_GIDS];
    bool down, stalled;
};

struct fake_device {
    struct ibv_device device;
    struct ibv_context context;
    struct cds_list_head node, events;
    struct fake_settings settings;
    struct fake_port ports[FAKE_PORTS + 1]; /* counted from 1 */
    struct fake_counts counts;
    enum ibv_wc_status next_send_status;
    unsigned objects;
    bool removed;
};

struct fake_place {
    struct fake_device *device;
    int port, gid_index;
};

struct fake_completion {
    struct ibv_wc wc;
    struct fake_qp *qp; /* NULL once it is destroyed */
    unsigned long sends_done;
};

struct fake_cq {
    struct ibv_cq cq;
    struct fake_completion *ring;
    unsigned long head, tail;
    unsigned users, unacked;
    bool armed;
};

struct fake_receive {
    uint64_t id;
    struct ibv_sge piece;
};

struct fake_srq {
    struct ibv_srq srq;
    struct fake_receive *ring;
    unsigned long head, tail, size;
    unsigned users;
};

struct fake_send {
    struct ibv_send_wr request;
    struct ibv_sge piece;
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
    int port;
    uint8_t rnr_retry;
};

extern struct cds_list_head fake_devices, fake_qps;

/* Holds the lock until the end of the block. */
#define FAKE_LOCKED __attribute__((cleanup(fake_unlock), unused)) int locked = fake_lock()
int fake_lock(void);
void fake_unlock(const int *unused);

PRINTF_LIKE(1) _Noreturn void fake_violation(const char *format, ...);
#define REQUIRE(condition, ...) ((condition) ? (void)0 : fake_violation(__VA_ARGS__))

/* Zeroed memory, counted so that leaks show. device may be NULL. */
void *fake_new(struct fake_device *device, size_t size);
void fake_delete(struct fake_device *device, void *object);
/* A descriptor that is readable while it has been raised more often than lowered. */
int fake_signal_open(void);
void fake_signal_raise(int fd);
void fake_signal_lower(int fd);
void fake_require_nonblocking(int fd);

static inline struct fake_device *fake_device_of(struct ibv_context *context)
{
    return container_of(context, struct fake_device, context);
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

/* devices.c */
bool fake_locate(const union ibv_gid *gid, struct fake_place *place);
void fake_free_device(struct fake_device *device);

/* memory.c */
/* These give the memory. For a bad key or range the first aborts, and the second gives NULL. */
void *fake_check_access(const struct ibv_pd *pd, const struct ibv_sge *piece, bool writes);
void *fake_reach_remote(const struct ibv_pd *pd, const struct ibv_sge *piece, bool writes);
void fake_use_pd(struct ibv_pd *pd, int change);

/* queues.c */
struct fake_qp *fake_find_qp(uint32_t number);
void fake_complete(struct ibv_cq *cq, const struct fake_completion *completion);
int fake_poll_cq(struct ibv_cq *cq, int max, struct ibv_wc *completions);
int fake_arm_cq(struct ibv_cq *cq, int solicited_only);

/* wire.c */
int fake_post_send(struct ibv_qp *qp, struct ibv_send_wr *request, struct ibv_send_wr **refused);
int fake_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *request,
                       struct ibv_recv_wr **refused);
/* Delivers or flushes every send that can be. */
void fake_run_wire(void);

/* cm_ids.c */
void fake_cm_announce_removal(struct fake_device *device);
