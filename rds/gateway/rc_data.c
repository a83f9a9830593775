/* Frames and transfers on a queue pair. Everything is copied through the link's own slots.
 *
 * A transfer moves in pieces of 4 KiB. */
#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "rds/gateway/rc.h"

#define RNR_DELAY 6U /* 0.08 ms; rdma_cm's own choice would be 655 ms */
#define SLOTS_SIZE ((size_t)(RC_RECEIVES + RC_SENDS) * GW_FRAME_MAX)

static struct ibv_sge slot_sge(const struct rc_link *link, uint32_t slot, uint32_t length)
{
    return (struct ibv_sge){.addr = (uintptr_t)(link->slots.bytes + (size_t)slot * GW_FRAME_MAX),
                            .length = length,
                            .lkey = link->slots.mr->lkey};
}

static uint8_t *send_slot(const struct rc_link *link, uint32_t count)
{
    return link->slots.bytes + (size_t)(RC_RECEIVES + count % RC_SENDS) * GW_FRAME_MAX;
}

static int post_receive(struct rc_link *link, uint32_t slot)
{
    struct ibv_sge fragment = slot_sge(link, slot, GW_FRAME_MAX);
    struct ibv_recv_wr request = {.wr_id = slot, .sg_list = &fragment, .num_sge = 1}, *refused;

    return ibv_post_recv(link->cm.qp, &request, &refused);
}

static void take_cq_event(struct watch *watch, uint32_t events)
{
    struct rc_link *link = container_of(watch, struct rc_link, comp_watch);
    struct ibv_cq *cq;
    void *context;

    if (!ibv_get_cq_event(link->comp_channel, &cq, &context))
        ibv_ack_cq_events(cq, 1);
    else if (errno != EAGAIN || (events & (EPOLLHUP | EPOLLERR)))
        gw_link_fail(&link->base, URDS_REASON_DEVICE_GONE, "the device no longer answers");
    link->armed = false;
    gw_connection_schedule(link->base.connection);
}

void rc_fail(struct rc_link *link, const struct cause *cause)
{
    struct cause refined = *cause;

    if (link->base.failure.reason)
        return;
    cm_refine_cause(&link->cm, &refined);
    gw_link_fail(&link->base, refined.reason, "%s", refined.detail);
}

/* Returns NULL, with errno set, on a failure. */
static struct ibv_qp *create_qp(struct rc_link *link, const struct adapter *adapter)
{
    link->comp_watch.ready = take_cq_event;
    link->comp_channel = ibv_create_comp_channel(adapter->context);
    if (!link->comp_channel || fcntl(link->comp_channel->fd, F_SETFL, O_NONBLOCK) ||
        loop_add(&link->base.connection->gateway->loop, &link->comp_watch, WATCH_DATA,
                 link->comp_channel->fd, EPOLLIN))
        return NULL;
    link->send_cq = ibv_create_cq(adapter->context, RC_SENDS, NULL, link->comp_channel, 0);
    link->receive_cq = ibv_create_cq(adapter->context, RC_RECEIVES, NULL, link->comp_channel, 0);

    struct ibv_qp_init_attr attr = {
        .send_cq = link->send_cq,
        .recv_cq = link->receive_cq,
        .cap = {RC_SENDS, RC_RECEIVES, .max_send_sge = 1, .max_recv_sge = 1},
        .qp_type = IBV_QPT_RC,
        .sq_sig_all = 1,
    };

    return link->send_cq && link->receive_cq ? ibv_create_qp(adapter->pd, &attr) : NULL;
}

int rc_create_queues(struct rc_link *link, const struct adapter *adapter, struct cause *cause)
{
    struct ibv_qp *qp = create_qp(link, adapter);
    int error = qp ? dma_buffer_open(&link->slots, adapter->pd, SLOTS_SIZE) : errno ?: EINVAL;

    cm_set_qp(&link->cm, adapter, qp);
    return error ? explain_allocation(cause, adapter_name(adapter), "the gateway's link",
                                      locked_size_of(NULL, SLOTS_SIZE), error)
                 : 0;
}

void rc_destroy_queues(struct rc_link *link)
{
    if (link->cm.qp)
        ibv_destroy_qp(link->cm.qp);
    dma_buffer_close(&link->slots);
    if (link->send_cq)
        ibv_destroy_cq(link->send_cq);
    if (link->receive_cq)
        ibv_destroy_cq(link->receive_cq);
    loop_remove(&link->base.connection->gateway->loop, &link->comp_watch);
    /* Once the kernel has detached a context from its device, libibverbs destroys nothing. */
    if (link->comp_channel && ibv_destroy_comp_channel(link->comp_channel) != 0)
        close(link->comp_channel->fd);
}

static void fail_completion(struct rc_link *link, const char *what, const struct ibv_wc *completion)
{
    struct cause cause;

    explain_completion(&cause, what, completion, link->cm.is_infiniband);
    rc_fail(link, &cause);
}

static void fail_call(struct rc_link *link, const char *call, int error)
{
    gw_link_fail(&link->base, URDS_REASON_TRANSFER, "%s failed: %s", call, strerror(error));
}

/* The receives are posted before RTR, because the kernel sends as soon as it is connected. */
int rc_start_qp(struct rc_link *link, struct cause *cause)
{
    int result = cm_init_qp(&link->cm, cause);

    for (uint32_t slot = 0; !result && slot < RC_RECEIVES; slot++) {
        int error = post_receive(link, slot);

        if (error)
            result = explain_cause(cause, -error, URDS_REASON_TRANSFER,
                                   "posting a receive failed: %s", strerror(error));
    }
    return result
               ?: cm_start_qp(&link->cm, (struct qp_timers){DEFAULT_ACK_TIMEOUT, RNR_DELAY}, cause);
}

/* complete_sends, receive_frames and post_sends return whether they did anything. */
static bool complete_sends(struct rc_link *link)
{
    struct gw_connection *connection = link->base.connection;
    struct ibv_wc completions[RC_SENDS];
    int count = ibv_poll_cq(link->send_cq, RC_SENDS, completions);

    if (count < 0)
        fail_call(link, "polling", EIO);
    for (int i = 0; i < count; i++, link->completed++) {
        uint32_t bytes = link->transfer_bytes[link->completed % RC_SENDS];

        if (completions[i].status != IBV_WC_SUCCESS) {
            if (bytes && completions[i].status == IBV_WC_REM_ACCESS_ERR)
                gw_transfer_refused(connection);
            fail_completion(link, bytes ? "READ or WRITE" : "send", &completions[i]);
            break;
        }
        if (bytes)
            gw_transfer_advance(connection, send_slot(link, link->completed), bytes);
    }
    return count > 0;
}

static bool receive_frames(struct rc_link *link)
{
    struct gw_connection *connection = link->base.connection;
    struct ibv_wc completion;
    uint32_t count = 0;

    /* During a shutdown our last acknowledgement has been fixed, so we read no more. The kernel
     * sends the rest again on its next link. */
    while (count < RC_RECEIVES && !link->base.shutdown_deadline && gw_can_receive(connection) &&
           ibv_poll_cq(link->receive_cq, 1, &completion) == 1) {
        uint32_t slot = (uint32_t)completion.wr_id;
        int error;

        count++;
        if (completion.status != IBV_WC_SUCCESS) {
            complete_sends(link); /* a failed send is likely to have the real cause */
            fail_completion(link, "receive", &completion);
            break;
        }
        gw_receive_frame(connection, link->slots.bytes + (size_t)slot * GW_FRAME_MAX,
                         completion.byte_len);
        if ((error = post_receive(link, slot)))
            fail_call(link, "posting a receive", error);
    }
    return count;
}

/* Fills the next slot and the work request. Returns how many bytes that covers, or 0 if there is
 * nothing to post. */
static uint32_t prepare_request(struct rc_link *link, struct ibv_send_wr *request)
{
    struct gw_connection *connection = link->base.connection;
    uint32_t *transfer_bytes = &link->transfer_bytes[link->posted % RC_SENDS];
    uint8_t *slot = send_slot(link, link->posted);
    struct gw_fragment fragment;

    if (gw_next_frame(connection, slot, &fragment)) {
        memcpy(slot + HEADER_SIZE, fragment.data, fragment.length);
        /* The kernel wakes only for solicited frames. Its receive ring holds four whole messages
         * of the largest size, so it is enough to solicit with the last frame of each. */
        *request = (struct ibv_send_wr){.opcode = IBV_WR_SEND,
                                        .send_flags = fragment.last ? IBV_SEND_SOLICITED : 0};
        *transfer_bytes = 0;
        return HEADER_SIZE + fragment.length;
    }
    if (!gw_next_transfer(connection, &fragment))
        return 0;

    const struct gw_transfer *transfer = &connection->transferring->transfer;
    bool is_read = transfer->kind == URDS_TRANSFER_READ;

    if (!is_read)
        memcpy(slot, fragment.data, fragment.length);
    *request = (struct ibv_send_wr){
        .opcode = is_read ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
        .wr.rdma = {.remote_addr = transfer->remote_address + fragment.offset,
                    .rkey = transfer->key},
    };
    return *transfer_bytes = fragment.length;
}

static bool post_sends(struct rc_link *link)
{
    struct ibv_send_wr chain[RC_SENDS], *refused;
    struct ibv_sge sges[RC_SENDS];
    uint32_t count = 0, length;
    int error;

    for (; link->posted - link->completed < RC_SENDS; link->posted++, count++) {
        if (!(length = prepare_request(link, &chain[count])))
            break;
        sges[count] = slot_sge(link, RC_RECEIVES + link->posted % RC_SENDS, length);
        chain[count].sg_list = &sges[count];
        chain[count].num_sge = 1;
        if (count)
            chain[count - 1].next = &chain[count];
    }
    if (count && (error = ibv_post_send(link->cm.qp, chain, &refused)))
        fail_call(link, "posting a send", error);
    return count;
}

/* Arming covers only later completions, so a call that arms asks to be called again at once. */
uint64_t rc_progress(struct gw_link *base)
{
    struct rc_link *link = rc_link_of(base);
    struct gw_connection *connection = base->connection;

    if (!base->open) {
        if (base->shutdown_deadline)
            gw_link_finish_shutdown(base);
        return NEVER;
    }

    bool busy = complete_sends(link);

    busy |= receive_frames(link);
    busy |= post_sends(link);
    if (base->shutdown_deadline && link->posted == link->completed)
        gw_link_finish_shutdown(base);
    if (busy)
        return 0;
    if (link->armed)
        return gw_reader_is_whole(&connection->reader) ? connection->gateway->now + GW_STALL_RETRY
                                                       : NEVER;
    link->armed = true;
    if (ibv_req_notify_cq(link->send_cq, 0) || ibv_req_notify_cq(link->receive_cq, 0))
        fail_call(link, "arming a completion queue", EIO);
    return 0;
}
