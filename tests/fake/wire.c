/* Posting, and the carrying of sends to their peers. A send that cannot arrive waits for good. */
#include <string.h>

#include "tests/fake/model.h"

#define RNR_RETRY_FOREVER 7

static unsigned waiting_for_buffers;

static void *memory_of(const struct ibv_sge *piece)
{
    return (void *)(uintptr_t)piece->addr; // NOLINT(performance-no-int-to-ptr): verbs' own type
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

/* The opcode of a failed completion is not valid, so it is made misleading. */
static void finish_send(struct fake_qp *pair, enum ibv_wc_status status)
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

    if (status)
        pair->qp.state = IBV_QPS_ERR;
    if (status || request->send_flags & IBV_SEND_SIGNALED)
        fake_complete(pair->qp.send_cq, &completion);
}

static enum ibv_wc_status deliver(struct fake_qp *pair, const struct fake_send *send)
{
    struct fake_qp *peer = pair->peer;
    struct fake_srq *queue = fake_srq_of(peer->qp.srq);
    const struct fake_receive *receive = &queue->ring[queue->tail++ % queue->size];
    bool is_inline = send->request.send_flags & IBV_SEND_INLINE;
    struct fake_completion completion = {
        .wc = {.wr_id = receive->id, .byte_len = send->piece.length, .qp_num = peer->qp.qp_num},
        .qp = peer,
    };

    fake_device_of(peer->qp.context)->counts.receives_posted--;
    fake_check_access(peer->qp.srq->pd, &receive->piece, true);
    if (!is_inline)
        fake_check_access(pair->qp.pd, &send->piece, false);
    if (send->piece.length > receive->piece.length) {
        completion.wc.status = IBV_WC_LOC_LEN_ERR;
        peer->qp.state = IBV_QPS_ERR;
    } else {
        completion.wc.opcode = IBV_WC_RECV;
        memcpy(memory_of(&receive->piece), is_inline ? send->bytes : memory_of(&send->piece),
               send->piece.length);
    }
    fake_complete(peer->qp.recv_cq, &completion);
    return completion.wc.status ? IBV_WC_REM_INV_REQ_ERR : IBV_WC_SUCCESS;
}

/* A refusal stops both queue pairs. */
static enum ibv_wc_status transfer(struct fake_qp *pair, const struct fake_send *send)
{
    bool writes = send->request.opcode == IBV_WR_RDMA_WRITE;
    const struct ibv_sge target = {send->request.wr.rdma.remote_addr, send->piece.length,
                                   send->request.wr.rdma.rkey};
    void *local = fake_check_access(pair->qp.pd, &send->piece, !writes);
    void *remote = fake_reach_remote(pair->peer->qp.pd, &target, writes);

    REQUIRE(writes || pair->peer->path.max_dest_rd_atomic, "the peer answers no reads");
    if (!remote) {
        pair->peer->qp.state = IBV_QPS_ERR;
        return IBV_WC_REM_ACCESS_ERR;
    }
    memcpy(writes ? remote : local, writes ? local : remote, target.length);
    return IBV_WC_SUCCESS;
}

/* Returns whether the oldest waiting send came to an end. */
static bool try_send(struct fake_qp *pair)
{
    struct fake_device *device = fake_device_of(pair->qp.context);
    const struct fake_send *send = &pair->ring[pair->done % pair->cap.max_send_wr];
    enum ibv_wc_status status = IBV_WC_SUCCESS;

    if (pair->qp.state == IBV_QPS_ERR) {
        status = IBV_WC_WR_FLUSH_ERR;
    } else if (device->next_send_status) {
        status = device->next_send_status;
        device->next_send_status = IBV_WC_SUCCESS;
    } else if (!can_reach(pair)) {
        return false;
    } else if (send->request.opcode == IBV_WR_SEND) {
        const struct fake_srq *queue = fake_srq_of(pair->peer->qp.srq);
        REQUIRE(pair->path.path_mtu == pair->peer->path.path_mtu &&
                    pair->path.path_mtu <= device->settings.mtu,
                "the two ends did not settle on an MTU that both ports take");
        if (queue->head == queue->tail) {
            REQUIRE(pair->rnr_retry == RNR_RETRY_FOREVER, "a full receiver would end the link");
            device->counts.not_ready++;
            waiting_for_buffers++;
            return false;
        }
        status = deliver(pair, send);
    } else if (send->request.num_sge) {
        status = transfer(pair, send);
    }
    finish_send(pair, status);
    return true;
}

static void run_queue(struct fake_qp *pair)
{
    while (pair->done != pair->posted && try_send(pair))
        continue;
}

void fake_run_wire(void)
{
    struct fake_qp *pair;

    waiting_for_buffers = 0;
    cds_list_for_each_entry(pair, &fake_qps, node)
        run_queue(pair);
}

static void queue_send(struct fake_qp *pair, const struct ibv_send_wr *request)
{
    struct fake_counts *counts = &fake_device_of(pair->qp.context)->counts;
    bool is_send = request->opcode == IBV_WR_SEND;

    REQUIRE(pair->posted - pair->polled < pair->cap.max_send_wr, "the send queue is full");
    REQUIRE(is_send
                ? request->num_sge == 1
                : (request->opcode == IBV_WR_RDMA_WRITE || request->opcode == IBV_WR_RDMA_READ) &&
                      request->num_sge <= 1,
            "only sends, reads and writes of one piece are modelled");
    struct fake_send *send = &pair->ring[pair->posted++ % pair->cap.max_send_wr];
    send->request = *request;
    if (request->num_sge)
        send->piece = *request->sg_list;
    if (!is_send)
        return;
    counts->signalled_sends += !!(request->send_flags & IBV_SEND_SIGNALED);
    if (request->send_flags & IBV_SEND_INLINE) {
        REQUIRE(send->piece.length <= pair->cap.max_inline_data, "too many bytes for inline");
        memcpy(send->bytes, memory_of(&send->piece), send->piece.length);
        counts->inline_sends++;
    } else {
        fake_check_access(pair->qp.pd, &send->piece, false);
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

int fake_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *request,
                       struct ibv_recv_wr **refused)
{
    FAKE_LOCKED;
    struct fake_srq *queue = fake_srq_of(srq);

    *refused = NULL;
    for (; request; request = request->next) {
        REQUIRE(queue->head - queue->tail < queue->size, "the shared receive queue is full");
        REQUIRE(request->num_sge == 1, "only receives of one piece are modelled");
        fake_check_access(srq->pd, request->sg_list, true);
        /* From here on the bytes are the adapter's: whoever still reads them must notice. */
        memset(memory_of(request->sg_list), 0xDB, min_u32(request->sg_list->length, 256));
        queue->ring[queue->head++ % queue->size] =
            (struct fake_receive){request->wr_id, *request->sg_list};
        fake_device_of(srq->context)->counts.receives_posted++;
    }
    if (waiting_for_buffers)
        fake_run_wire();
    return 0;
}
