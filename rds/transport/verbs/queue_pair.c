/* Sizes, creates and starts a link's queue pair. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "rds/base/error.h"
#include "rds/transport/verbs/internal.h"

/* mlx4 and bnxt_re add a few entries and round up to a power of two, so 128 would double the queue.
 */
#define SEND_DEPTH 120U
#define SHORT_SEND_DEPTH 16U
#define RECEIVE_DEPTH_MIN 8U
#define RECEIVE_DEPTH_MAX 256U
#define RECEIVE_DEPTH_DIVISOR 12U /* the default of 384 receive frames gives each link 32 */
/* With less locked memory left than this, a new link gets short queues. */
#define LOW_LOCKED_MEMORY (1536U << 10)
#define RNR_DELAY 12U /* 0.64 ms */
#define LONGEST_ACK_TIMEOUT 20U

struct queue_depths {
    uint32_t sends;
    uint32_t receives; /* 0 with a shared receive queue */
};

/* Most adapters lock the memory of each queue: 64 KiB for a full send queue on mlx5. All links get
 * the same full queues while there is room, so that one link is not slower than another for a
 * reason that is not the fabric's. Near the limit, a slower link is better than none. */
static struct queue_depths depths_for(const struct device *device, uint64_t locked_room)
{
    uint32_t receives = device->verbs->config.receive_frames / RECEIVE_DEPTH_DIVISOR;

    if (locked_room < LOW_LOCKED_MEMORY)
        return (struct queue_depths){SHORT_SEND_DEPTH, device->srq ? 0 : RECEIVE_DEPTH_MIN};
    receives = min_u32(max_u32(receives, RECEIVE_DEPTH_MIN), RECEIVE_DEPTH_MAX);
    return (struct queue_depths){SEND_DEPTH, device->srq ? 0 : receives};
}

/* No attribute tells how much a device takes inline, so the first queue pair asks for less and less
 * until the device agrees. Only a refusal of the size itself counts: that is EINVAL, or no errno at
 * all from bnxt_re. hfi1 agrees to any size, but then reports 0. */
static struct ibv_qp *create_qp(struct device *device, struct queue_depths depths)
{
    for (uint32_t size = device->inline_size;; size = size > FRAME_MIN ? size - 1 : 0) {
        struct ibv_qp_init_attr attr = {
            .send_cq = device->cq,
            .recv_cq = device->cq,
            .srq = device->srq,
            .cap = {.max_send_wr = depths.sends,
                    .max_recv_wr = depths.receives,
                    .max_send_sge = 1,
                    .max_recv_sge = depths.receives ? 1 : 0,
                    .max_inline_data = size},
            .qp_type = IBV_QPT_RC,
        };

        errno = EINVAL;

        struct ibv_qp *qp = ibv_create_qp(device->queue_pd, &attr);

        if (qp)
            device->inline_size = min_u32(size, attr.cap.max_inline_data);
        if (qp || errno != EINVAL || size == 0)
            return qp;
    }
}

static int explain_no_qp(const struct device *device, int error, struct cause *cause)
{
    struct locked_memory locked = locked_memory_read();
    char limit[96] = "";

    if (locked.limit != LOCKED_UNLIMITED)
        snprintf(limit, sizeof limit,
                 "; the process has locked %" PRIu64 " KiB, and `ulimit -l` is %" PRIu64,
                 locked.used >> 10, locked.limit >> 10);
    return explain_cause(cause, -ENOSPC, URDS_REASON_RESOURCES,
                         "no more queue pairs on %s: its maximum is %d for all programs, and this "
                         "endpoint has %u%s (%s)",
                         adapter_name(&device->adapter), device->adapter.limits.max_qp,
                         device->link_count, limit, strerror(error));
}

/* Grows the completion queue until it has an entry for each of these receives too. */
static int make_room_for_receives(struct device *device, uint32_t count, struct cause *cause)
{
    uint32_t needed = device->send_capacity + device->link_receives + count;
    uint32_t entries = (uint32_t)device->cq->cqe;
    uint32_t grown =
        min_u32(max_u32(2 * entries + 1, needed), (uint32_t)device->adapter.limits.max_cqe);

    if (needed <= entries || (needed <= grown && ibv_resize_cq(device->cq, (int)grown) == 0))
        return 0;
    return explain_cause(cause, -ENOSPC, URDS_REASON_RESOURCES,
                         "no more links on %s: the completion queue cannot grow past %u entries; "
                         "check `ulimit -l`, or ask for fewer receive buffers",
                         adapter_name(&device->adapter), entries);
}

/* The engine grants a credit again as soon as it has read a frame, but the buffer is reposted only
 * by the next poll. So the window may take just under half of the buffers, which leaves a few for
 * frames that need no credit. */
static int create_own_pool(struct verbs_link *link, uint32_t count, struct cause *cause)
{
    struct device *device = link->device;
    int result = make_room_for_receives(device, count, cause);

    if (result < 0)
        return result;
    link->pool = verbs_create_pool(device, link, count);
    if (!link->pool)
        return explain_allocation(cause, adapter_name(&device->adapter), "another link's buffers",
                                  locked_size_of(NULL, verbs_pool_size(device, count)), errno);
    device->link_receives += count;
    link->base.max_window = count * 7 / 16;
    return 0;
}

int verbs_create_qp(struct verbs_link *link, struct cause *cause)
{
    struct device *device;
    int result = verbs_device_for(verbs_of(link->base.transport), link->cm.id, &device, cause);

    if (result < 0)
        return result;

    struct queue_depths depths = depths_for(device, locked_memory_room());
    struct ibv_qp *qp = create_qp(device, depths);

    if (!qp)
        return explain_no_qp(device, errno, cause);
    cm_set_qp(&link->cm, &device->adapter, qp);
    link->device = device;
    link->qp_number = qp->qp_num;
    link->inline_size = device->inline_size;
    link->send_depth = depths.sends;
    link->next_in_bucket = *verbs_bucket(device, link->qp_number);
    *verbs_bucket(device, link->qp_number) = link;
    device->link_count++;
    return depths.receives ? create_own_pool(link, depths.receives, cause) : 0;
}

/* Gives what one link with these depths locks, unless it cannot be created. No verb reports the
 * size of a queue pair, so we create one and see how far the kernel's count rises. */
static bool measure_link(struct device *device, struct queue_depths depths, uint64_t *bytes)
{
    uint64_t before = locked_memory_read().used;
    struct ibv_qp *qp = create_qp(device, depths);

    if (!qp)
        return false;
    *bytes = max_u64(locked_memory_read().used, before) - before +
             locked_size_of(NULL, verbs_pool_size(device, depths.receives));
    ibv_destroy_qp(qp);
    return true;
}

/* Follows the choices that depths_for would make, link by link. */
int verbs_link_capacity(struct transport *transport, uint64_t locked_limit)
{
    struct verbs *verbs = verbs_of(transport);
    struct device *device = verbs_bound_device(verbs);

    if (verbs->config.wildcard)
        return explain(-EOPNOTSUPP, "how many links fit depends on the RDMA device, and a wildcard "
                                    "endpoint serves them all; bind to one address");
    if (!device)
        return explain(-ENETDOWN, "cannot count links while %s is missing; check `rdma link`",
                       verbs->bound_port.device);

    uint64_t room = locked_limit - min_u64(locked_memory_read().used, locked_limit);
    uint32_t most = min_u32(verbs->config.max_peers, (uint32_t)device->adapter.limits.max_qp);
    uint32_t count = device->link_count, measured_sends = 0;
    uint64_t bytes = 0;

    for (; count < most; count++, room -= bytes) {
        struct queue_depths depths = depths_for(device, room);

        if ((depths.sends != measured_sends && !measure_link(device, depths, &bytes)) ||
            bytes > room)
            break;
        measured_sends = depths.sends;
    }
    return (int)(count - device->link_count);
}

/* The timeout doubles with the keepalive interval, up to 4.3 s. A program that asks for a long
 * interval expects crowded hosts, where retransmitting what is only queued adds to the load. */
static uint8_t ack_timeout(uint32_t keepalive_ms)
{
    uint8_t timeout = DEFAULT_ACK_TIMEOUT;

    for (uint32_t ms = 2000; ms <= keepalive_ms && timeout < LONGEST_ACK_TIMEOUT; ms *= 2)
        timeout++;
    return timeout;
}

int verbs_start_qp(struct verbs_link *link, struct cause *cause)
{
    const struct qp_timers timers = {ack_timeout(link->device->verbs->config.keepalive_ms),
                                     RNR_DELAY};
    int result = cm_init_qp(&link->cm, cause);

    if (result < 0)
        return result;

    int error = link->pool ? verbs_post_pool(link->pool) : 0;

    if (error)
        return explain_cause(cause, -error, URDS_REASON_TRANSFER, "posting receives failed: %s",
                             strerror(error));
    return cm_start_qp(&link->cm, timers, cause);
}
