/* Completion queues and their channels, shared receive queues and queue pairs. */
#include <errno.h>
#include <unistd.h>

#include "tests/fake/model.h"

struct fake_channel {
    struct ibv_comp_channel channel;
    struct fake_cq *cq;
    unsigned events;
};

CDS_LIST_HEAD(fake_qps);

static struct fake_channel *fake_channel_of(struct ibv_comp_channel *channel)
{
    return container_of(channel, struct fake_channel, channel);
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
    FAKE_LOCKED;
    int fd = fake_signal_open();

    if (fd < 0)
        return NULL;
    struct fake_channel *channel = fake_new(fake_device_of(context), sizeof *channel);
    channel->channel = (struct ibv_comp_channel){.context = context, .fd = fd};
    return &channel->channel;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
    FAKE_LOCKED;

    REQUIRE(!fake_channel_of(channel)->cq, "a completion channel is in use");
    close(channel->fd);
    fake_delete(fake_device_of(channel->context), channel);
    return 0;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int entries, void *cq_context,
                             struct ibv_comp_channel *channel, int vector)
{
    FAKE_LOCKED;
    struct fake_device *device = fake_device_of(context);

    REQUIRE(entries <= device->settings.max_cqe, "%d entries are past max_cqe", entries);
    REQUIRE(vector >= 0 && vector < context->num_comp_vectors, "no vector %d", vector);
    REQUIRE(channel && !fake_channel_of(channel)->cq, "each queue needs its own channel here");
    struct fake_cq *queue = fake_new(device, sizeof *queue + entries * sizeof *queue->ring);
    queue->ring = (void *)(queue + 1);
    queue->cq = (struct ibv_cq){
        .context = context, .channel = channel, .cq_context = cq_context, .cqe = entries};
    fake_channel_of(channel)->cq = queue;
    return &queue->cq;
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
    FAKE_LOCKED;

    REQUIRE(!fake_cq_of(cq)->users, "a completion queue is in use");
    REQUIRE(!fake_cq_of(cq)->unacked, "ibv_destroy_cq would wait for acknowledgements");
    fake_channel_of(cq->channel)->cq = NULL;
    fake_delete(fake_device_of(cq->context), cq);
    return 0;
}

void fake_complete(struct ibv_cq *cq, const struct fake_completion *completion)
{
    struct fake_cq *queue = fake_cq_of(cq);

    REQUIRE(queue->head - queue->tail < (unsigned)cq->cqe, "the completion queue overran");
    queue->ring[queue->head++ % cq->cqe] = *completion;
    if (!queue->armed)
        return;
    queue->armed = false;
    fake_channel_of(cq->channel)->events++;
    fake_signal_raise(cq->channel->fd);
}

/* A send's place in its queue is free only once a completion at or after it has been polled. */
int fake_poll_cq(struct ibv_cq *cq, int max, struct ibv_wc *completions)
{
    FAKE_LOCKED;
    struct fake_cq *queue = fake_cq_of(cq);
    int count = 0;

    while (count < max && queue->tail != queue->head) {
        const struct fake_completion *entry = &queue->ring[queue->tail++ % cq->cqe];
        if (entry->qp && entry->sends_done)
            entry->qp->polled = entry->sends_done;
        completions[count++] = entry->wc;
    }
    return count;
}

int fake_arm_cq(struct ibv_cq *cq, int solicited_only)
{
    FAKE_LOCKED;

    REQUIRE(!solicited_only, "solicited events are not modelled");
    fake_cq_of(cq)->armed = true;
    return 0;
}

int ibv_get_cq_event(struct ibv_comp_channel *base, struct ibv_cq **cq, void **cq_context)
{
    FAKE_LOCKED;
    struct fake_channel *channel = fake_channel_of(base);

    fake_require_nonblocking(base->fd);
    if (channel->events == 0) {
        errno = EAGAIN;
        return -1;
    }
    channel->events--;
    fake_signal_lower(base->fd);
    channel->cq->unacked++;
    *cq = &channel->cq->cq;
    *cq_context = channel->cq->cq.cq_context;
    return 0;
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned count)
{
    FAKE_LOCKED;

    REQUIRE(count <= fake_cq_of(cq)->unacked, "more acknowledgements than completion events");
    fake_cq_of(cq)->unacked -= count;
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *shape)
{
    FAKE_LOCKED;
    struct fake_srq *queue = fake_new(fake_device_of(pd->context),
                                      sizeof *queue + shape->attr.max_wr * sizeof *queue->ring);

    queue->ring = (void *)(queue + 1);
    queue->size = shape->attr.max_wr;
    queue->srq = (struct ibv_srq){.context = pd->context, .pd = pd};
    fake_use_pd(pd, 1);
    return &queue->srq;
}

int ibv_destroy_srq(struct ibv_srq *srq)
{
    FAKE_LOCKED;
    struct fake_device *device = fake_device_of(srq->context);
    struct fake_srq *queue = fake_srq_of(srq);

    REQUIRE(!queue->users, "a shared receive queue is in use");
    device->counts.receives_posted -= queue->head - queue->tail;
    fake_use_pd(srq->pd, -1);
    fake_delete(device, queue);
    return 0;
}

struct fake_qp *fake_find_qp(uint32_t number)
{
    struct fake_qp *pair;

    cds_list_for_each_entry(pair, &fake_qps, node)
        if (pair->qp.qp_num == number)
            return pair;
    return NULL;
}

/* The list is kept in order, and a number is used again at once, to catch stale completions. */
static void give_lowest_number(struct fake_qp *pair)
{
    struct cds_list_head *before = &fake_qps;
    struct fake_qp *other;

    pair->qp.qp_num = 17;
    cds_list_for_each_entry(other, &fake_qps, node) {
        if (other->qp.qp_num != pair->qp.qp_num)
            break;
        pair->qp.qp_num++;
        before = &other->node;
    }
    cds_list_add(&pair->node, before);
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *shape)
{
    FAKE_LOCKED;
    struct fake_device *device = fake_device_of(pd->context);

    REQUIRE(shape->qp_type == IBV_QPT_RC && shape->srq && shape->send_cq == shape->recv_cq &&
                !shape->sq_sig_all,
            "that kind of queue pair is not modelled");
    errno = shape->cap.max_inline_data > device->settings.max_inline ? EINVAL : ENOMEM;
    if (errno == EINVAL || device->counts.qps == (unsigned)device->settings.max_qp)
        return NULL;
    struct fake_qp *pair =
        fake_new(device, sizeof *pair + shape->cap.max_send_wr * sizeof *pair->ring);
    pair->ring = (void *)(pair + 1);
    pair->cap = shape->cap;
    pair->qp = (struct ibv_qp){.context = pd->context,
                               .pd = pd,
                               .send_cq = shape->send_cq,
                               .recv_cq = shape->recv_cq,
                               .srq = shape->srq,
                               .state = IBV_QPS_RESET};
    give_lowest_number(pair);
    fake_cq_of(shape->send_cq)->users++;
    fake_srq_of(shape->srq)->users++;
    device->counts.qps++;
    return &pair->qp;
}

static void take_path(struct fake_qp *pair, const struct ibv_qp_attr *attr)
{
    struct fake_counts *counts = &fake_device_of(pair->qp.context)->counts;
    struct fake_qp *other = fake_find_qp(attr->dest_qp_num);

    pair->path = *attr;
    /* The sequence number stands for the connection, since queue pair numbers come round again. */
    if (other && other->qp.state == IBV_QPS_RTS && other->path.rq_psn == attr->rq_psn) {
        pair->peer = other;
        other->peer = pair;
    }
    counts->tos = attr->ah_attr.grh.traffic_class;
    counts->gid_index = attr->ah_attr.grh.sgid_index;
    counts->rnr_timer = attr->min_rnr_timer;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
    FAKE_LOCKED;
    struct fake_qp *pair = fake_qp_of(qp);

    REQUIRE(mask & IBV_QP_STATE, "only changes of state are modelled");
    REQUIRE(attr->qp_state == IBV_QPS_ERR || attr->qp_state == qp->state + 1,
            "a queue pair cannot go from state %d to %d", qp->state, attr->qp_state);
    REQUIRE(attr->max_rd_atomic <= 8 && attr->max_dest_rd_atomic <= 8, "too many reads at once");
    if (attr->qp_state == IBV_QPS_INIT)
        pair->port = attr->port_num;
    if (attr->qp_state == IBV_QPS_RTR)
        take_path(pair, attr);
    if (attr->qp_state == IBV_QPS_RTS) {
        pair->rnr_retry = attr->rnr_retry;
        fake_device_of(qp->context)->counts.ack_timeout = attr->timeout;
    }
    qp->state = attr->qp_state;
    fake_run_wire();
    return 0;
}

static void disown_completions(struct fake_qp *pair, bool purge)
{
    struct fake_cq *queue = fake_cq_of(pair->qp.send_cq);
    unsigned long kept = queue->tail;

    for (unsigned long i = queue->tail; i != queue->head; i++) {
        struct fake_completion entry = queue->ring[i % queue->cq.cqe];
        if (entry.qp == pair && purge)
            continue;
        if (entry.qp == pair)
            entry.qp = NULL;
        queue->ring[kept++ % queue->cq.cqe] = entry;
    }
    queue->head = kept;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
    FAKE_LOCKED;
    struct fake_device *device = fake_device_of(qp->context);
    struct fake_qp *pair = fake_qp_of(qp);

    disown_completions(pair, device->settings.purges_cq);
    if (pair->peer)
        pair->peer->peer = NULL;
    fake_cq_of(qp->send_cq)->users--;
    fake_srq_of(qp->srq)->users--;
    device->counts.qps--;
    cds_list_del(&pair->node);
    fake_delete(device, pair);
    return 0;
}
