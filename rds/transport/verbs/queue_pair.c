/* Creates a link's queue pair, and closes it without waiting for the device. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
/* Soft-RoCE in Linux 6.1 never raises IBV_EVENT_QP_LAST_WQE_REACHED. */
#define LAST_WQE_TIMEOUT (200 * MILLISECOND)

/* ---- Closing ----
 *
 * A queue pair may be half-way through a frame when it stops. It then holds a buffer of the shared
 * receive queue, which comes back in a flush completion some time later. Destroying the queue pair
 * before that would lose the buffer for good. So a closed link waits in closed_links for the event
 * that says that the queue pair holds no more (InfiniBand specification, 10.3.1). */

/* Some providers remove a destroyed queue pair's completions, and its receive buffers with them, so
 * we drain before. Others leave them, to be mistaken for those of a later queue pair with the same
 * number, so we drain after as well. */
static void destroy_link(struct verbs_link *link)
{
    struct device *device = link->device;

    verbs_drain(device);
    ibv_destroy_qp(link->cm.qp);
    verbs_drain(device);
    verbs_forget_frames(link);
    verbs_free_sends(link, link->reserved_sends, 0);
    device->link_receives -= link->pool ? link->pool->count : 0;
    verbs_release_pool(link->pool);
    cds_list_del(&link->node);
    free(link);
}

/* In the error state the device no longer reads our send buffers. The drain reports the transfers
 * that had ended by then. */
static void stop_qp(struct verbs_link *link)
{
    struct device *device = link->device;
    struct verbs_link **place = verbs_bucket(device, link->qp_number);

    ibv_modify_qp(link->cm.qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE);
    verbs_drain(device);
    while (*place != link)
        place = &(*place)->next_in_bucket;
    *place = link->next_in_bucket;
    device->link_count--;
    verbs_forget_frames(link);
    verbs_free_sends(link, 0, link->slots_held);
}

void verbs_close(struct link *base)
{
    struct verbs_link *link = verbs_link_of(base);
    struct device *device = link->device;

    link->closed = true;
    if (device)
        stop_qp(link);
    cm_close(&link->cm);
    if (!device) {
        cds_list_del(&link->node);
        free(link);
    } else if (device->srq && link->cm.state == CM_CONNECTED && !link->last_wqe_reached) {
        cds_list_del(&link->node);
        cds_list_add_tail(&link->node, &device->verbs->closed_links);
    } else {
        destroy_link(link);
    }
}

/* A queue pair that fails by itself raises the event while its link is still open. */
void verbs_last_wqe_reached(struct device *device, const struct async_event *event)
{
    struct verbs_link *link = verbs_find_link(device, event->qp_number);

    if (link) {
        link->last_wqe_reached |= link->cm.qp == event->queue;
        return;
    }
    cds_list_for_each_entry(link, &device->verbs->closed_links, node) {
        if (link->cm.qp == event->queue && link->qp_number == event->qp_number) {
            destroy_link(link);
            return;
        }
    }
}

uint64_t verbs_expire_closed_links(struct verbs *verbs, uint64_t now)
{
    struct verbs_link *link, *next;
    uint64_t earliest = NEVER;

    cds_list_for_each_entry_safe(link, next, &verbs->closed_links, node) {
        if (!link->destroy_at)
            link->destroy_at = now + LAST_WQE_TIMEOUT;
        if (now >= link->destroy_at)
            destroy_link(link);
        else
            earliest = min_u64(earliest, link->destroy_at);
    }
    return earliest;
}

void verbs_destroy_closed_links(struct device *device)
{
    struct verbs_link *link, *next;

    cds_list_for_each_entry_safe(link, next, &device->verbs->closed_links, node)
        if (link->device == device)
            destroy_link(link);
}

/* ---- Creating ---- */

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

        struct ibv_qp *qp = ibv_create_qp(device->adapter.pd, &attr);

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
