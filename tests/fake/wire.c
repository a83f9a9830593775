/* Posting work requests, and carrying sends to their peers. A send that cannot arrive waits for
 * ever; it is not timed out. */
#include <string.h>

#include "tests/fake/model.h"

#define RNR_RETRY_FOREVER 7

pid_t fake_owner_of(struct fake_qp *pair)
{
    return fake_context_of(pair->qp.context)->signal.owner;
}

static bool is_on_fabric(const struct fake_qp *pair)
{
    const struct fake_device *device = fake_device_of(pair->qp.context);
    const struct fake_port *port = &device->ports[pair->port];

    return pair->qp.state == IBV_QPS_RTS && !device->removed && !port->down &&
           port->gids[pair->path.ah_attr.grh.sgid_index].port_num;
}

static bool can_reach(const struct fake_qp *pair)
{
    const struct fake_qp *peer = pair->peer;

    return peer && is_on_fabric(pair) && is_on_fabric(peer) &&
           !fake_device_of(peer->qp.context)->ports[peer->port].stalled;
}

/* ---- Receives ---- */

bool fake_has_receive(struct fake_qp *pair)
{
    return fake_receives_of(pair)->head != fake_receives_of(pair)->tail;
}

struct fake_receive fake_take_receive(struct fake_qp *pair)
{
    struct fake_receive_queue *queue = fake_receives_of(pair);

    fake_device_of(pair->qp.context)->counts.receives_posted--;
    return queue->ring[queue->tail++ % queue->size];
}

/* The opcode of a failed completion is not valid, so we make it misleading. */
static void finish_receive(struct fake_qp *pair, uint64_t id, enum ibv_wc_status status,
                           uint32_t length)
{
    const struct ibv_wc completion = {.wr_id = id,
                                      .status = status,
                                      .opcode = status ? IBV_WC_SEND : IBV_WC_RECV,
                                      .byte_len = length,
                                      .qp_num = pair->qp.qp_num};

    fake_complete(pair->qp.recv_cq, &(struct fake_completion){.wc = completion, .qp = pair});
}

static void flush_own_receives(struct fake_qp *pair)
{
    while (fake_has_receive(pair))
        finish_receive(pair, fake_take_receive(pair).id, IBV_WC_WR_FLUSH_ERR, 0);
}

void fake_flush_unfinished(struct fake_qp *pair)
{
    if (pair->has_unfinished)
        finish_receive(pair, pair->unfinished.id, IBV_WC_WR_FLUSH_ERR, 0);
    pair->has_unfinished = false;
}

/* A connected queue pair may have begun to receive a message at any moment. We take the worst case,
 * in which it always has. */
void fake_enter_error_state(struct fake_qp *pair)
{
    enum ibv_qp_state before = pair->qp.state;

    pair->qp.state = IBV_QPS_ERR;
    if (!pair->qp.srq)
        flush_own_receives(pair);
    if (!pair->qp.srq || before == IBV_QPS_ERR ||
        fake_device_of(pair->qp.context)->settings.no_last_wqe_event)
        return;
    pair->has_unfinished = before >= IBV_QPS_RTR && fake_has_receive(pair);
    if (pair->has_unfinished)
        pair->unfinished = fake_take_receive(pair);
    fake_raise_on_qp(pair, IBV_EVENT_QP_LAST_WQE_REACHED);
}

/* ---- Sends ---- */

void fake_finish_send(struct fake_qp *pair, enum ibv_wc_status status)
{
    const struct ibv_send_wr *request = &pair->ring[pair->done++ % pair->cap.max_send_wr].request;
    struct fake_completion completion = {
        .wc = {.wr_id = request->wr_id,
               .status = status,
               .opcode = status ? IBV_WC_RECV : IBV_WC_SEND,
               .qp_num = pair->qp.qp_num},
        .qp = pair,
        .sends_done = pair->done,
    };

    if (status || pair->signals_all || request->send_flags & IBV_SEND_SIGNALED)
        fake_complete(pair->qp.send_cq, &completion);
    if (status)
        fake_enter_error_state(pair);
}

static enum ibv_wc_status deliver(struct fake_qp *pair, const struct fake_send *send)
{
    struct fake_qp *peer = pair->peer;
    const struct fake_receive receive = fake_take_receive(peer);
    void *to = fake_reach_local(peer->qp.pd, &receive.sge, true);
    const void *from =
        send->is_inline ? send->bytes : fake_reach_local(pair->qp.pd, &send->sge, false);
    enum ibv_wc_status status = IBV_WC_SUCCESS;

    if (send->sge.length > receive.sge.length)
        status = IBV_WC_LOC_LEN_ERR;
    else if (!fake_copy(fake_owner_of(peer), to,
                        send->is_inline ? fake_self() : fake_owner_of(pair), from,
                        send->sge.length))
        status = IBV_WC_WR_FLUSH_ERR;
    finish_receive(peer, receive.id, status, send->sge.length);
    if (!status)
        return IBV_WC_SUCCESS;
    fake_enter_error_state(peer);
    return status == IBV_WC_LOC_LEN_ERR ? IBV_WC_REM_INV_REQ_ERR : IBV_WC_RETRY_EXC_ERR;
}

/* A refusal stops both queue pairs. */
static enum ibv_wc_status transfer(struct fake_qp *pair, const struct fake_send *send)
{
    struct fake_qp *peer = pair->peer;
    bool writes = send->request.opcode == IBV_WR_RDMA_WRITE;
    const struct ibv_sge target = {send->request.wr.rdma.remote_addr, send->sge.length,
                                   send->request.wr.rdma.rkey};
    void *local = fake_reach_local(pair->qp.pd, &send->sge, !writes);
    void *remote = fake_reach_remote(peer->qp.pd, &target, writes);

    REQUIRE(writes || peer->path.max_dest_rd_atomic, "the peer answers no reads");
    if (!remote) {
        fake_enter_error_state(peer);
        return IBV_WC_REM_ACCESS_ERR;
    }
    bool copied =
        writes ? fake_copy(fake_owner_of(peer), remote, fake_owner_of(pair), local, target.length)
               : fake_copy(fake_owner_of(pair), local, fake_owner_of(peer), remote, target.length);

    return copied ? IBV_WC_SUCCESS : IBV_WC_RETRY_EXC_ERR;
}

void fake_move_bytes(struct fake_qp *pair, const struct fake_send *send)
{
    enum ibv_wc_status status =
        send->request.opcode == IBV_WR_SEND ? deliver(pair, send) : transfer(pair, send);

    REQUIRE(status == IBV_WC_SUCCESS, "a timed request failed with status %d", status);
}

/* Returns whether the oldest waiting send came to an end. */
static bool try_send(struct fake_qp *pair)
{
    struct fake_device *device = fake_device_of(pair->qp.context);
    const struct fake_send *send = &pair->ring[pair->done % pair->cap.max_send_wr];
    enum ibv_wc_status status;

    if (pair->qp.state == IBV_QPS_ERR) {
        status = IBV_WC_WR_FLUSH_ERR;
    } else if (device->next_send_status) {
        status = device->next_send_status;
        device->next_send_status = IBV_WC_SUCCESS;
    } else if (pair->qp.qp_type == IBV_QPT_UD) {
        /* It leaves before it arrives, and the timestamps must say so. */
        fake_finish_send(pair, IBV_WC_SUCCESS);
        fake_send_datagram(pair, send);
        return true;
    } else if (!can_reach(pair)) {
        return false;
    } else if (send->request.opcode == IBV_WR_SEND) {
        REQUIRE(pair->path.path_mtu == pair->peer->path.path_mtu &&
                    pair->path.path_mtu <= device->settings.mtu,
                "the two ends did not settle on an MTU that both ports take");
        if (!fake_has_receive(pair->peer)) {
            REQUIRE(pair->rnr_retry == RNR_RETRY_FOREVER, "a full receiver would end the link");
            device->counts.not_ready++;
            fake->waiting_for_buffers++;
            return false;
        }
        status = deliver(pair, send);
    } else if (send->request.opcode == IBV_WR_RDMA_READ && device->next_read_status) {
        status = device->next_read_status;
        device->next_read_status = IBV_WC_SUCCESS;
    } else {
        device->counts.reads += send->request.opcode == IBV_WR_RDMA_READ;
        status = transfer(pair, send);
    }
    fake_finish_send(pair, status);
    return true;
}

static void run_queue(struct fake_qp *pair)
{
    while (!fake->delay_ps && pair->done != pair->posted && try_send(pair))
        continue;
}

void fake_run_wire(void)
{
    struct fake_qp *pair;

    fake->waiting_for_buffers = 0;
    cds_list_for_each_entry(pair, &fake->qps, node)
        run_queue(pair);
}

/* ---- Posting ---- */

static void queue_send(struct fake_qp *pair, const struct ibv_send_wr *request)
{
    struct fake_device *device = fake_device_of(pair->qp.context);
    bool is_send = request->opcode == IBV_WR_SEND;

    REQUIRE(pair->posted - pair->polled < pair->cap.max_send_wr, "the send queue is full");
    REQUIRE(request->num_sge == 1 && (is_send || request->opcode == IBV_WR_RDMA_WRITE ||
                                      request->opcode == IBV_WR_RDMA_READ),
            "only sends, reads and writes of one buffer are modelled");
    struct fake_send *send = &pair->ring[pair->posted++ % pair->cap.max_send_wr];

    send->request = *request;
    send->sge = *request->sg_list;
    send->stage = SEND_POSTED;
    send->is_inline = is_send && request->send_flags & IBV_SEND_INLINE &&
                      fake_profile_of(device)->inline_refusal != INLINE_IS_IGNORED;
    device->counts.signalled_sends += is_send && request->send_flags & IBV_SEND_SIGNALED;
    if (send->is_inline) {
        REQUIRE(send->sge.length <= pair->cap.max_inline_data, "too many bytes for inline");
        // NOLINTNEXTLINE(performance-no-int-to-ptr): verbs holds addresses as integers
        memcpy(send->bytes, (void *)(uintptr_t)send->sge.addr, send->sge.length);
        device->counts.inline_sends++;
    } else {
        fake_reach_local(pair->qp.pd, &send->sge, request->opcode == IBV_WR_RDMA_READ);
    }
}

int fake_post_send(struct ibv_qp *qp, struct ibv_send_wr *request, struct ibv_send_wr **refused)
{
    FAKE_LOCKED;

    *refused = NULL;
    REQUIRE(qp->state == IBV_QPS_RTS || qp->state == IBV_QPS_ERR, "a send came before RTS");
    for (; request; request = request->next)
        queue_send(fake_qp_of(qp), request);
    fake_device_of(qp->context)->counts.doorbells++;
    run_queue(fake_qp_of(qp));
    return 0;
}

static void queue_receives(struct fake_receive_queue *queue, struct ibv_pd *pd,
                           const struct ibv_recv_wr *request)
{
    for (; request; request = request->next) {
        REQUIRE(queue->head - queue->tail < queue->size, "the receive queue is full");
        REQUIRE(request->num_sge == 1, "only receives of one buffer are modelled");
        /* From here on the bytes are the adapter's, and whoever still reads them must notice. */
        memset(fake_reach_local(pd, request->sg_list, true), 0xDB,
               min_u32(request->sg_list->length, 256));
        queue->ring[queue->head++ % queue->size] =
            (struct fake_receive){request->wr_id, *request->sg_list};
        fake_device_of(pd->context)->counts.receives_posted++;
    }
    if (fake->waiting_for_buffers)
        fake_run_wire();
}

int fake_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *request, struct ibv_recv_wr **refused)
{
    FAKE_LOCKED;

    *refused = NULL;
    REQUIRE(!qp->srq && qp->state != IBV_QPS_RESET, "the queue pair takes no receives");
    queue_receives(&fake_qp_of(qp)->own_receives, qp->pd, request);
    if (qp->state == IBV_QPS_ERR)
        flush_own_receives(fake_qp_of(qp));
    return 0;
}

int fake_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *request,
                       struct ibv_recv_wr **refused)
{
    FAKE_LOCKED;

    *refused = NULL;
    queue_receives(&fake_srq_of(srq)->queue, srq->pd, request);
    return 0;
}
