/* Frames and transfers on a queue pair. Everything is copied through the line's own slots. */
#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "rds/gateway/rc.h"

#define RNR_TIMER 6U /* 0.08 ms; rdma_cm's own choice would be 655 ms */
#define SLOTS_SIZE ((size_t)(RC_RECEIVES + RC_SENDS) * GW_FRAME_MAX)

static struct ibv_sge slot_piece(const struct rc_link *link, uint32_t slot, uint32_t length)
{
    return (struct ibv_sge){.addr = (uintptr_t)(link->slots + (size_t)slot * GW_FRAME_MAX),
                            .length = length,
                            .lkey = link->region->lkey};
}

static uint8_t *send_slot(const struct rc_link *link, uint32_t count)
{
    return link->slots + (size_t)(RC_RECEIVES + count % RC_SENDS) * GW_FRAME_MAX;
}

static int post_receive(struct rc_link *link, uint32_t slot)
{
    struct ibv_sge fragment = slot_piece(link, slot, GW_FRAME_MAX);
    struct ibv_recv_wr request = {.wr_id = slot, .sg_list = &fragment, .num_sge = 1}, *refused;

    return ibv_post_recv(link->qp, &request, &refused);
}

static void take_wakeups(struct watch *watch, uint32_t events)
{
    struct rc_link *link = container_of(watch, struct rc_link, watch);
    struct ibv_cq *cq;
    void *context;

    if (!ibv_get_cq_event(link->wakeups, &cq, &context))
        ibv_ack_cq_events(cq, 1);
    else if (errno != EAGAIN || (events & (EPOLLHUP | EPOLLERR)))
        gw_link_fail(&link->base, URDS_REASON_DEVICE_GONE, "the device no longer answers");
    link->armed = false;
    gw_connection_schedule(link->base.connection);
}

static bool make_queues(struct rc_link *link, struct ibv_pd *pd)
{
    struct ibv_context *device = pd->context;

    link->watch.ready = take_wakeups;
    link->wakeups = ibv_create_comp_channel(device);
    if (!link->wakeups || fcntl(link->wakeups->fd, F_SETFL, O_NONBLOCK) ||
        loop_add(&link->base.connection->gateway->loop, &link->watch, WATCH_DATA, link->wakeups->fd,
                 EPOLLIN))
        return false;
    link->send_cq = ibv_create_cq(device, RC_SENDS, NULL, link->wakeups, 0);
    link->receive_cq = ibv_create_cq(device, RC_RECEIVES, NULL, link->wakeups, 0);

    struct ibv_qp_init_attr shape = {
        .send_cq = link->send_cq,
        .recv_cq = link->receive_cq,
        .cap = {RC_SENDS, RC_RECEIVES, .max_send_sge = 1, .max_recv_sge = 1},
        .qp_type = IBV_QPT_RC,
        .sq_sig_all = 1,
    };

    return link->send_cq && link->receive_cq && (link->qp = ibv_create_qp(pd, &shape));
}

static bool make_slots(struct rc_link *link, struct ibv_pd *pd)
{
    void *slots =
        mmap(NULL, SLOTS_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (slots == MAP_FAILED) // NOLINT(performance-no-int-to-ptr): glibc's marker
        return false;
    madvise(slots, SLOTS_SIZE, MADV_DONTFORK);
    link->slots = slots;
    link->region = ibv_reg_mr(pd, slots, SLOTS_SIZE, IBV_ACCESS_LOCAL_WRITE);
    return link->region;
}

bool rc_equip(struct rc_link *link)
{
    struct gw_connection *connection = link->base.connection;
    struct rc_device *device =
        rc_device_for(connection->gateway, link->id, &connection->route.local);
    char limit[32];

    if (device && make_queues(link, device->pd) && make_slots(link, device->pd)) {
        link->read_depth = (uint8_t)min_u32(link->read_depth, device->read_depth);
        return true;
    }

    int error = errno;

    gw_link_fail(&link->base, URDS_REASON_RESOURCES,
                 "cannot set up a queue pair on %s: %s; each link to a kernel locks %zu bytes, and "
                 "the gateway's `ulimit -l` is %s",
                 verbs_device_name(link->id->verbs), strerror(error), SLOTS_SIZE,
                 verbs_memlock_limit(limit));
    return false;
}

void rc_strip(struct rc_link *link)
{
    if (link->qp)
        ibv_destroy_qp(link->qp);
    if (link->region)
        ibv_dereg_mr(link->region);
    if (link->slots)
        munmap(link->slots, SLOTS_SIZE);
    if (link->send_cq)
        ibv_destroy_cq(link->send_cq);
    if (link->receive_cq)
        ibv_destroy_cq(link->receive_cq);
    loop_remove(&link->base.connection->gateway->loop, &link->watch);
    if (link->wakeups)
        ibv_destroy_comp_channel(link->wakeups);
}

static void fail_completion(struct rc_link *link, const char *what, const struct ibv_wc *completion)
{
    struct fault fault;

    if (verbs_check_port(link->id, &fault) == 0)
        verbs_completion_fault(&fault, what, completion);
    gw_link_fail(&link->base, fault.reason, "%s", fault.text);
}

static void fail_call(struct rc_link *link, const char *call, int error)
{
    gw_link_fail(&link->base, URDS_REASON_TRANSFER, "%s failed: %s", call, strerror(error));
}

static int move_to(struct rc_link *link, enum ibv_qp_state state)
{
    struct ibv_qp_attr attr = {.qp_state = state};
    int mask;

    if (rdma_init_qp_attr(link->id, &attr, &mask))
        return errno;
    attr.min_rnr_timer = RNR_TIMER;
    attr.timeout = ACK_TIMEOUT;
    attr.max_rd_atomic = attr.max_dest_rd_atomic = link->read_depth;
    return ibv_modify_qp(link->qp, &attr, mask);
}

/* Receives are posted first, because the kernel sends at once. */
bool rc_start(struct rc_link *link)
{
    int error = move_to(link, IBV_QPS_INIT);

    for (uint32_t slot = 0; !error && slot < RC_RECEIVES; slot++)
        error = post_receive(link, slot);
    if (error || (error = move_to(link, IBV_QPS_RTR)) || (error = move_to(link, IBV_QPS_RTS)))
        fail_call(link, "connecting the queue pair", error);
    return !error;
}

/* These three return whether they did anything. */
static bool retire_sends(struct rc_link *link)
{
    struct gw_connection *connection = link->base.connection;
    struct ibv_wc completions[RC_SENDS];
    int count = ibv_poll_cq(link->send_cq, RC_SENDS, completions);

    if (count < 0)
        fail_call(link, "polling", EIO);
    for (int i = 0; i < count; i++, link->retired++) {
        uint32_t bytes = link->transfer_bytes[link->retired % RC_SENDS];

        if (completions[i].status != IBV_WC_SUCCESS) {
            if (bytes && completions[i].status == IBV_WC_REM_ACCESS_ERR)
                gw_transfer_refused(connection);
            fail_completion(link, bytes ? "READ or WRITE" : "send", &completions[i]);
            break;
        }
        if (bytes)
            gw_transfer_advance(connection, send_slot(link, link->retired), bytes);
    }
    return count > 0;
}

static bool receive_frames(struct rc_link *link)
{
    struct gw_connection *connection = link->base.connection;
    struct ibv_wc completion;
    uint32_t count = 0;

    /* What comes after the last acknowledgement is left for the kernel to send again. */
    while (count < RC_RECEIVES && !link->base.shutdown_deadline && gw_can_receive(connection) &&
           ibv_poll_cq(link->receive_cq, 1, &completion) == 1) {
        uint32_t slot = (uint32_t)completion.wr_id;
        int error;

        count++;
        if (completion.status != IBV_WC_SUCCESS) {
            retire_sends(link); /* the cause is more likely there */
            fail_completion(link, "receive", &completion);
            break;
        }
        gw_receive_frame(connection, link->slots + (size_t)slot * GW_FRAME_MAX,
                         completion.byte_len);
        if ((error = post_receive(link, slot)))
            fail_call(link, "posting a receive", error);
    }
    return count;
}

/* Fills the next slot, and gives how many of its bytes the request covers, or 0. */
static uint32_t prepare_request(struct rc_link *link, struct ibv_send_wr *request)
{
    struct gw_connection *connection = link->base.connection;
    uint32_t *transfer_bytes = &link->transfer_bytes[link->posted % RC_SENDS];
    uint8_t *slot = send_slot(link, link->posted);
    struct gw_fragment fragment;

    if (gw_next_frame(connection, slot, &fragment)) {
        memcpy(slot + HEADER_SIZE, fragment.data, fragment.length);
        /* The kernel wakes only for solicited frames. Its receive ring holds four whole messages
         * of the largest size, so the last frame of each is enough. */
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
    struct ibv_sge pieces[RC_SENDS];
    uint32_t count = 0, length;
    int error;

    for (; link->posted - link->retired < RC_SENDS; link->posted++, count++) {
        if (!(length = prepare_request(link, &chain[count])))
            break;
        pieces[count] = slot_piece(link, RC_RECEIVES + link->posted % RC_SENDS, length);
        chain[count].sg_list = &pieces[count];
        chain[count].num_sge = 1;
        if (count)
            chain[count - 1].next = &chain[count];
    }
    if (count && (error = ibv_post_send(link->qp, chain, &refused)))
        fail_call(link, "posting a send", error);
    return count;
}

/* Arming covers only later completions, so a pump that arms is followed by another. */
uint64_t rc_pump(struct gw_link *base)
{
    struct rc_link *link = rc_link_of(base);
    struct gw_connection *connection = base->connection;

    if (!base->open) {
        if (base->shutdown_deadline)
            gw_link_finish_shutdown(base);
        return NEVER;
    }

    bool busy = retire_sends(link);

    busy |= receive_frames(link);
    busy |= post_sends(link);
    if (base->shutdown_deadline && link->posted == link->retired)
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
