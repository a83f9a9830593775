/* A link's queue pair. We move it through its states ourselves, with the attributes that rdma_cm
 * worked out, because rdma_cm would keep the dialler's MTU and the longest RNR wait. */
#include <errno.h>
#include <sched.h>
#include <string.h>

#include "rds/base/clock.h"
#include "rds/transport/verbs/internal.h"

#define RNR_TIMER 12U /* 0.64 ms */
#define LONGEST_ACK_TIMEOUT 20U
#define MARKER_PATIENCE (2 * MILLISECOND)

/* No attribute tells how much a device takes inline, so ask for less until it agrees. */
static struct ibv_qp *create_with_most_inline(struct device *device)
{
    for (uint32_t size = device->inline_size;; size = size >= 2 * FRAME_MIN ? size / 2 : 0) {
        struct ibv_qp_init_attr shape = {
            .send_cq = device->cq,
            .recv_cq = device->cq,
            .srq = device->srq,
            .cap = {.max_send_wr = SEND_DEPTH + CLOSE_MARKERS,
                    .max_send_sge = 1,
                    .max_inline_data = size},
            .qp_type = IBV_QPT_RC,
        };
        struct ibv_qp *qp = ibv_create_qp(device->pd, &shape);
        if (qp)
            device->inline_size = size;
        if (qp || size == 0)
            return qp;
    }
}

int verbs_create_qp(struct verbs_link *link, struct fault *fault)
{
    struct device *device;
    char limit[32];
    int result = verbs_device_for(verbs_of(link->base.transport), link->id, &device, fault);

    if (result < 0)
        return result;
    link->qp = create_with_most_inline(device);
    if (!link->qp) {
        int error = errno;
        return verbs_fault(fault, -ENOSPC, URDS_REASON_RESOURCES,
                           "no more queue pairs on %s: its maximum is %d for all programs, this "
                           "endpoint has %u, and the locked memory limit is %s (%s)",
                           verbs_device_name(device->context), device->max_qp, device->link_count,
                           verbs_memlock_limit(limit), strerror(error));
    }
    link->device = device;
    link->qp_number = link->qp->qp_num;
    link->inline_size = device->inline_size;
    link->read_depth = (uint8_t)min_u32(link->read_depth, device->read_depth);
    link->next_in_bucket = *verbs_bucket(device, link->qp_number);
    *verbs_bucket(device, link->qp_number) = link;
    device->link_count++;
    return 0;
}

static uint8_t smaller_mtu(uint8_t mtu, uint8_t limit)
{
    return limit && limit < mtu ? limit : mtu;
}

static void tune_receiver(struct verbs_link *link, struct ibv_qp_attr *attr)
{
    link->mtu = smaller_mtu(smaller_mtu((uint8_t)attr->path_mtu, link->mtu), link->own_mtu);
    link->peer_qp_number = attr->dest_qp_num;
    link->service_level = attr->ah_attr.sl;
    link->gid_index = attr->ah_attr.grh.sgid_index;
    attr->path_mtu = link->mtu;
    attr->min_rnr_timer = RNR_TIMER;
    attr->max_dest_rd_atomic = link->read_depth;
}

/* A program that is in less of a hurry to find a dead peer gets up to
 * 4.3 s: on a crowded host, retransmitting what is merely queued feeds the crowding. */
static uint8_t ack_timeout(uint32_t keepalive_ms)
{
    uint8_t timeout = ACK_TIMEOUT;

    for (uint32_t ms = 2000; ms <= keepalive_ms && timeout < LONGEST_ACK_TIMEOUT; ms *= 2)
        timeout++;
    return timeout;
}

static int move_to(struct verbs_link *link, enum ibv_qp_state state)
{
    struct ibv_qp_attr attr = {.qp_state = state};
    int mask;

    if (rdma_init_qp_attr(link->id, &attr, &mask) != 0)
        return errno;
    if (state == IBV_QPS_RTR)
        tune_receiver(link, &attr);
    if (state == IBV_QPS_RTS) {
        attr.timeout = ack_timeout(verbs_of(link->base.transport)->config.keepalive_ms);
        attr.max_rd_atomic = link->read_depth;
    }
    return ibv_modify_qp(link->qp, &attr, mask);
}

int verbs_start_qp(struct verbs_link *link, struct fault *fault)
{
    static const enum ibv_qp_state states[] = {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS};

    for (size_t i = 0; i < COUNT_OF(states); i++) {
        int error = move_to(link, states[i]);
        if (error)
            return verbs_fault(fault, -error, URDS_REASON_TRANSFER,
                               "cannot connect the queue pair: %s", strerror(error));
    }
    link->phase = PHASE_CONNECTED;
    return 0;
}

/* A marker is an empty write: it needs no key and no buffer at the peer, and it completes after all
 * that was posted before it. */
static void await_marker(struct verbs_link *link)
{
    struct ibv_send_wr marker = {
        .wr_id = WR_SEND | WR_MARKER, .opcode = IBV_WR_RDMA_WRITE, .send_flags = IBV_SEND_SIGNALED};
    struct ibv_send_wr *refused;

    if (link->phase != PHASE_CONNECTED || link->device->lost ||
        ibv_post_send(link->qp, &marker, &refused) != 0)
        return;
    link->markers_pending++;
    uint64_t deadline = monotonic_now() + MARKER_PATIENCE;
    for (;;) {
        verbs_drain(link->device);
        if (link->markers_pending == 0 || monotonic_now() >= deadline)
            return;
        sched_yield();
    }
}

void verbs_stop_qp(struct verbs_link *link)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_ERR};

    if (!link->failed && link->drawn)
        await_marker(link);
    ibv_modify_qp(link->qp, &attr, IBV_QP_STATE);
}

/* Some providers take a destroyed queue pair's entries out of the completion queue, which would
 * lose their receive buffers, so we drain it before. Others leave them, to be mistaken for those of
 * a later queue pair with the same number, so we drain it after. */
void verbs_destroy_qp(struct verbs_link *link)
{
    struct device *device = link->device;
    struct verbs_link **place = verbs_bucket(device, link->qp_number);

    await_marker(link);
    verbs_drain(device);
    ibv_destroy_qp(link->qp);
    while (*place != link)
        place = &(*place)->next_in_bucket;
    *place = link->next_in_bucket;
    device->link_count--;
    verbs_drain(device);
    verbs_forget_frames(link);
    verbs_retire(link, link->drawn, link->slots_held);
}
