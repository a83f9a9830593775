/* Shared receive queues and queue pairs. */
#include <errno.h>
#include <sched.h>
#include <string.h>

#include "tests/fake/model.h"

static void open_receives(struct fake_receive_queue *queue, unsigned size)
{
    queue->ring = fake_allocate(size * sizeof *queue->ring);
    queue->size = size;
}

static void close_receives(struct fake_device *device, struct fake_receive_queue *queue)
{
    device->counts.receives_posted -= queue->head - queue->tail;
    fake_free(queue->ring);
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *init)
{
    FAKE_LOCKED;
    struct fake_device *device = fake_device_of(pd->context);
    const struct fake_profile *profile = fake_profile_of(device);
    size_t bytes = profile->srq_entry_bytes * fake_power_of_two(init->attr.max_wr + 1);

    if (init->attr.max_wr > (unsigned)profile->max_srq_wr) {
        errno = profile->max_srq_wr ? EINVAL : EOPNOTSUPP;
        return NULL;
    }
    if (!fake_pin(device, bytes))
        return NULL;
    struct fake_srq *srq = fake_new(device, sizeof *srq);

    open_receives(&srq->queue, init->attr.max_wr);
    srq->srq = (struct ibv_srq){.context = pd->context, .pd = pd};
    srq->locked_bytes = bytes;
    fake_use_pd(pd, 1);
    return &srq->srq;
}

int ibv_destroy_srq(struct ibv_srq *base)
{
    FAKE_LOCKED;
    struct fake_device *device = fake_device_of(base->context);
    struct fake_srq *srq = fake_srq_of(base);

    REQUIRE(!srq->users, "a shared receive queue is in use");
    close_receives(device, &srq->queue);
    fake_unpin(device, srq->locked_bytes);
    fake_use_pd(base->pd, -1);
    fake_delete(device, srq);
    return 0;
}

struct fake_qp *fake_find_qp(uint32_t number)
{
    struct fake_qp *pair;

    cds_list_for_each_entry(pair, &fake->qps, node)
        if (pair->qp.qp_num == number)
            return pair;
    return NULL;
}

/* The list is kept in order. A number is used again at once, to catch stale completions. */
static void give_lowest_number(struct fake_qp *pair)
{
    struct cds_list_head *before = &fake->qps;
    struct fake_qp *other;

    pair->qp.qp_num = 17;
    cds_list_for_each_entry(other, &fake->qps, node) {
        if (other->qp.qp_num != pair->qp.qp_num)
            break;
        pair->qp.qp_num++;
        before = &other->node;
    }
    cds_list_add(&pair->node, before);
}

static bool grant_inline(const struct fake_device *device, struct ibv_qp_cap *cap)
{
    enum inline_refusal refusal = fake_profile_of(device)->inline_refusal;

    if (refusal == INLINE_IS_IGNORED)
        cap->max_inline_data = 0;
    if (cap->max_inline_data <= device->settings.max_inline)
        return true;
    if (refusal == INLINE_GIVES_EINVAL)
        errno = EINVAL;
    return false;
}

static void count_uses(struct ibv_qp *qp, int change)
{
    fake_use_pd(qp->pd, change);
    fake_cq_of(qp->send_cq)->users += change;
    fake_cq_of(qp->recv_cq)->users += change;
    if (qp->srq)
        fake_srq_of(qp->srq)->users += change;
    fake_device_of(qp->context)->counts.qps += change;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
    FAKE_LOCKED;
    struct fake_device *device = fake_device_of(pd->context);
    const struct fake_profile *profile = fake_profile_of(device);

    REQUIRE((init->qp_type == IBV_QPT_RC || init->qp_type == IBV_QPT_UD) &&
                init->cap.max_inline_data <= FAKE_INLINE_MAX,
            "that kind of queue pair is not modelled");
    REQUIRE(profile->node_type == IBV_NODE_CA, "%s cannot connect as InfiniBand does",
            device->device.name);
    if (!grant_inline(device, &init->cap))
        return NULL;
    size_t bytes = profile->qp_bytes ? profile->qp_bytes(&init->cap) : 0;

    errno = ENOMEM;
    if (device->counts.qps == (unsigned)device->settings.max_qp || !fake_pin(device, bytes))
        return NULL;
    struct fake_qp *pair = fake_new(device, sizeof *pair);

    pair->ring = fake_allocate(init->cap.max_send_wr * sizeof *pair->ring);
    open_receives(&pair->own_receives, init->srq ? 0 : init->cap.max_recv_wr);
    pair->cap = init->cap;
    pair->locked_bytes = bytes;
    pair->signals_all = init->sq_sig_all;
    pair->ece_options = profile->has_ece ? FAKE_ECE_OPTIONS : 0;
    pair->qp = (struct ibv_qp){.context = pd->context,
                               .pd = pd,
                               .send_cq = init->send_cq,
                               .recv_cq = init->recv_cq,
                               .srq = init->srq,
                               .state = IBV_QPS_RESET,
                               .qp_type = init->qp_type};
    give_lowest_number(pair);
    count_uses(&pair->qp, 1);
    return &pair->qp;
}

/* A new queue pair reports the options that it supports. After its next change of state it reports
 * those that are in use, which are none unless ibv_set_ece has asked for them. */
int ibv_query_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
    FAKE_LOCKED;

    if (!fake_profile_of(fake_device_of(qp->context))->has_ece)
        return EOPNOTSUPP;
    *ece = (struct ibv_ece){.vendor_id = FAKE_VENDOR, .options = fake_qp_of(qp)->ece_options};
    return 0;
}

int ibv_set_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
    FAKE_LOCKED;

    if (!fake_profile_of(fake_device_of(qp->context))->has_ece)
        return EOPNOTSUPP;
    if (ece->vendor_id != FAKE_VENDOR || ece->comp_mask)
        return EINVAL;
    fake_qp_of(qp)->ece_wanted = ece->options;
    fake_qp_of(qp)->ece_options = 0;
    return 0;
}

static void take_path(struct fake_qp *pair, const struct ibv_qp_attr *attr)
{
    struct fake_counts *counts = &fake_device_of(pair->qp.context)->counts;
    struct fake_qp *other = fake_find_qp(attr->dest_qp_num);

    pair->path = *attr;
    /* The sequence number stands for the connection, since queue pair numbers are used again. */
    if (other && other->qp.state == IBV_QPS_RTS && other->path.rq_psn == attr->rq_psn) {
        REQUIRE(pair->ece_options == other->ece_options, "the two ends use different ECE options");
        pair->peer = other;
        other->peer = pair;
    }
    counts->tos = attr->ah_attr.grh.traffic_class;
    counts->gid_index = attr->ah_attr.grh.sgid_index;
    counts->rnr_timer = attr->min_rnr_timer;
    counts->max_inline = pair->cap.max_inline_data;
    counts->ece_options = pair->ece_options;
}

/* The masks are those of qp_state_table in Linux's core/verbs.c, without the optional ones. */
static void take_datagram_state(struct fake_qp *pair, const struct ibv_qp_attr *attr, int mask)
{
    int needed = attr->qp_state == IBV_QPS_INIT  ? IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY
                 : attr->qp_state == IBV_QPS_RTS ? IBV_QP_SQ_PSN
                                                 : 0;

    REQUIRE(mask == (IBV_QP_STATE | needed), "mask %#x is wrong for state %d", mask,
            attr->qp_state);
    if (mask & IBV_QP_QKEY)
        pair->qkey = attr->qkey;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
    FAKE_LOCKED;
    struct fake_device *device = fake_device_of(qp->context);
    struct fake_qp *pair = fake_qp_of(qp);
    int most_reads = fake_profile_of(device)->max_read_depth;

    REQUIRE(mask & IBV_QP_STATE, "only changes of state are modelled");
    REQUIRE(attr->qp_state == IBV_QPS_ERR || attr->qp_state == qp->state + 1,
            "a queue pair cannot go from state %d to %d", qp->state, attr->qp_state);
    REQUIRE(attr->max_rd_atomic <= most_reads && attr->max_dest_rd_atomic <= most_reads,
            "too many reads at once");
    pair->ece_options = pair->ece_wanted & FAKE_ECE_OPTIONS;
    if (attr->qp_state == IBV_QPS_INIT)
        pair->port = attr->port_num;
    if (qp->qp_type == IBV_QPT_UD) {
        take_datagram_state(pair, attr, mask);
    } else if (attr->qp_state == IBV_QPS_RTR) {
        take_path(pair, attr);
    } else if (attr->qp_state == IBV_QPS_RTS) {
        pair->rnr_retry = attr->rnr_retry;
        device->counts.ack_timeout = attr->timeout;
    }
    if (attr->qp_state == IBV_QPS_ERR)
        fake_enter_error_state(pair);
    else
        qp->state = attr->qp_state;
    fake_run_wire();
    return 0;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
    FAKE_LOCKED;
    struct fake_device *device = fake_device_of(qp->context);
    struct fake_qp *pair = fake_qp_of(qp);

    /* libibverbs waits for the thread that has read one of its events to acknowledge it. */
    while (pair->unacked_events) {
        fake_unlock(NULL);
        sched_yield();
        fake_lock();
    }
    REQUIRE(memcmp(pair->groups, (union ibv_gid[FAKE_GROUPS]){0}, sizeof pair->groups) == 0,
            "a queue pair that is in a multicast group cannot be destroyed");
    fake_drop_events(fake_context_of(qp->context), pair);
    device->counts.receives_lost += pair->has_unfinished;
    fake_disown_completions(qp->send_cq, pair);
    fake_disown_completions(qp->recv_cq, pair);
    if (pair->peer)
        pair->peer->peer = NULL;
    count_uses(qp, -1);
    close_receives(device, &pair->own_receives);
    fake_unpin(device, pair->locked_bytes);
    cds_list_del(&pair->node);
    fake_free(pair->ring);
    fake_delete(device, pair);
    return 0;
}
