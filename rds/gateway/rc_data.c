/* Frames and transfers on a queue pair. Everything is copied through the line's own slots. */
#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "rds/gateway/rc.h"

#define RNR_TIMER 6U /* 0.08 ms; rdma_cm's own choice would be 655 ms */
#define SLOTS_SIZE ((size_t)(RC_RECEIVES + RC_SENDS) * GW_FRAME_MAX)

static struct ibv_sge slot_piece(const struct rc_line *line, uint32_t slot, uint32_t length)
{
    return (struct ibv_sge){.addr = (uintptr_t)(line->slots + (size_t)slot * GW_FRAME_MAX),
                            .length = length,
                            .lkey = line->region->lkey};
}

static uint8_t *send_slot(const struct rc_line *line, uint32_t count)
{
    return line->slots + (size_t)(RC_RECEIVES + count % RC_SENDS) * GW_FRAME_MAX;
}

static int post_receive(struct rc_line *line, uint32_t slot)
{
    struct ibv_sge piece = slot_piece(line, slot, GW_FRAME_MAX);
    struct ibv_recv_wr request = {.wr_id = slot, .sg_list = &piece, .num_sge = 1}, *refused;

    return ibv_post_recv(line->qp, &request, &refused);
}

static void take_wakeups(struct watch *watch, uint32_t events)
{
    struct rc_line *line = container_of(watch, struct rc_line, watch);
    struct ibv_cq *cq;
    void *context;

    if (!ibv_get_cq_event(line->wakeups, &cq, &context))
        ibv_ack_cq_events(cq, 1);
    else if (errno != EAGAIN || (events & (EPOLLHUP | EPOLLERR)))
        gw_line_fail(&line->base, URDS_REASON_DEVICE_GONE, "the device no longer answers");
    line->armed = false;
    gw_touch(line->base.connection);
}

static bool make_queues(struct rc_line *line, struct ibv_pd *pd)
{
    struct ibv_context *device = pd->context;

    line->watch.ready = take_wakeups;
    line->wakeups = ibv_create_comp_channel(device);
    if (!line->wakeups || fcntl(line->wakeups->fd, F_SETFL, O_NONBLOCK) ||
        loop_add(&line->base.connection->gateway->loop, &line->watch, WATCH_DATA, line->wakeups->fd,
                 EPOLLIN))
        return false;
    line->send_cq = ibv_create_cq(device, RC_SENDS, NULL, line->wakeups, 0);
    line->receive_cq = ibv_create_cq(device, RC_RECEIVES, NULL, line->wakeups, 0);

    struct ibv_qp_init_attr shape = {
        .send_cq = line->send_cq,
        .recv_cq = line->receive_cq,
        .cap = {RC_SENDS, RC_RECEIVES, .max_send_sge = 1, .max_recv_sge = 1},
        .qp_type = IBV_QPT_RC,
        .sq_sig_all = 1,
    };

    return line->send_cq && line->receive_cq && (line->qp = ibv_create_qp(pd, &shape));
}

static bool make_slots(struct rc_line *line, struct ibv_pd *pd)
{
    void *slots =
        mmap(NULL, SLOTS_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (slots == MAP_FAILED) // NOLINT(performance-no-int-to-ptr): glibc's marker
        return false;
    madvise(slots, SLOTS_SIZE, MADV_DONTFORK);
    line->slots = slots;
    line->region = ibv_reg_mr(pd, slots, SLOTS_SIZE, IBV_ACCESS_LOCAL_WRITE);
    return line->region;
}

bool rc_equip(struct rc_line *line)
{
    struct gw_connection *connection = line->base.connection;
    struct rc_device *device =
        rc_device_for(connection->gateway, line->id, &connection->route.local);
    char limit[32];

    if (device && make_queues(line, device->pd) && make_slots(line, device->pd)) {
        line->read_depth = (uint8_t)min_u32(line->read_depth, device->read_depth);
        return true;
    }

    int error = errno;

    gw_line_fail(&line->base, URDS_REASON_RESOURCES,
                 "cannot set up a queue pair on %s: %s; each link to a kernel locks %zu bytes, and "
                 "the gateway's `ulimit -l` is %s",
                 verbs_device_name(line->id->verbs), strerror(error), SLOTS_SIZE,
                 verbs_memlock_limit(limit));
    return false;
}

void rc_strip(struct rc_line *line)
{
    if (line->qp)
        ibv_destroy_qp(line->qp);
    if (line->region)
        ibv_dereg_mr(line->region);
    if (line->slots)
        munmap(line->slots, SLOTS_SIZE);
    if (line->send_cq)
        ibv_destroy_cq(line->send_cq);
    if (line->receive_cq)
        ibv_destroy_cq(line->receive_cq);
    loop_remove(&line->base.connection->gateway->loop, &line->watch);
    if (line->wakeups)
        ibv_destroy_comp_channel(line->wakeups);
}

static void fail_completion(struct rc_line *line, const char *what, const struct ibv_wc *completion)
{
    struct fault fault;

    if (verbs_check_port(line->id, &fault) == 0)
        verbs_completion_fault(&fault, what, completion);
    gw_line_fail(&line->base, fault.reason, "%s", fault.text);
}

static void fail_call(struct rc_line *line, const char *call, int error)
{
    gw_line_fail(&line->base, URDS_REASON_TRANSFER, "%s failed: %s", call, strerror(error));
}

static int move_to(struct rc_line *line, enum ibv_qp_state state)
{
    struct ibv_qp_attr attr = {.qp_state = state};
    int mask;

    if (rdma_init_qp_attr(line->id, &attr, &mask))
        return errno;
    attr.min_rnr_timer = RNR_TIMER;
    attr.timeout = ACK_TIMEOUT;
    attr.max_rd_atomic = attr.max_dest_rd_atomic = line->read_depth;
    return ibv_modify_qp(line->qp, &attr, mask);
}

/* Receives are posted first, because the kernel sends at once. */
bool rc_start(struct rc_line *line)
{
    int error = move_to(line, IBV_QPS_INIT);

    for (uint32_t slot = 0; !error && slot < RC_RECEIVES; slot++)
        error = post_receive(line, slot);
    if (error || (error = move_to(line, IBV_QPS_RTR)) || (error = move_to(line, IBV_QPS_RTS)))
        fail_call(line, "connecting the queue pair", error);
    return !error;
}

/* These three return whether they did anything. */
static bool retire_sends(struct rc_line *line)
{
    struct gw_connection *connection = line->base.connection;
    struct ibv_wc completions[RC_SENDS];
    int count = ibv_poll_cq(line->send_cq, RC_SENDS, completions);

    if (count < 0)
        fail_call(line, "polling", EIO);
    for (int i = 0; i < count; i++, line->retired++) {
        uint32_t bytes = line->transfer_bytes[line->retired % RC_SENDS];

        if (completions[i].status != IBV_WC_SUCCESS) {
            if (bytes && completions[i].status == IBV_WC_REM_ACCESS_ERR)
                gw_transfer_refused(connection);
            fail_completion(line, bytes ? "READ or WRITE" : "send", &completions[i]);
            break;
        }
        if (bytes)
            gw_transfer_advance(connection, send_slot(line, line->retired), bytes);
    }
    return count > 0;
}

static bool receive_frames(struct rc_line *line)
{
    struct gw_connection *connection = line->base.connection;
    struct ibv_wc completion;
    uint32_t count = 0;

    /* What comes after the last acknowledgement is left for the kernel to send again. */
    while (count < RC_RECEIVES && !line->base.leave_by && gw_can_receive(connection) &&
           ibv_poll_cq(line->receive_cq, 1, &completion) == 1) {
        uint32_t slot = (uint32_t)completion.wr_id;
        int error;

        count++;
        if (completion.status != IBV_WC_SUCCESS) {
            retire_sends(line); /* the cause is more likely there */
            fail_completion(line, "receive", &completion);
            break;
        }
        gw_receive_frame(connection, line->slots + (size_t)slot * GW_FRAME_MAX,
                         completion.byte_len);
        if ((error = post_receive(line, slot)))
            fail_call(line, "posting a receive", error);
    }
    return count;
}

/* Fills the next slot, and gives how many of its bytes the request covers, or 0. */
static uint32_t prepare_request(struct rc_line *line, struct ibv_send_wr *request)
{
    struct gw_connection *connection = line->base.connection;
    uint32_t *transfer_bytes = &line->transfer_bytes[line->posted % RC_SENDS];
    uint8_t *slot = send_slot(line, line->posted);
    struct gw_piece piece;

    if (gw_next_frame(connection, slot, &piece)) {
        memcpy(slot + HEADER_SIZE, piece.data, piece.length);
        /* The kernel wakes only for solicited frames. Its receive ring holds four whole messages
         * of the largest size, so the last frame of each is enough. */
        *request = (struct ibv_send_wr){.opcode = IBV_WR_SEND,
                                        .send_flags = piece.last ? IBV_SEND_SOLICITED : 0};
        *transfer_bytes = 0;
        return HEADER_SIZE + piece.length;
    }
    if (!gw_next_transfer(connection, &piece))
        return 0;

    const struct gw_transfer *transfer = &connection->transferring->transfer;
    bool is_read = transfer->kind == URDS_TRANSFER_READ;

    if (!is_read)
        memcpy(slot, piece.data, piece.length);
    *request = (struct ibv_send_wr){
        .opcode = is_read ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
        .wr.rdma = {.remote_addr = transfer->remote_address + piece.offset, .rkey = transfer->key},
    };
    return *transfer_bytes = piece.length;
}

static bool post_sends(struct rc_line *line)
{
    struct ibv_send_wr chain[RC_SENDS], *refused;
    struct ibv_sge pieces[RC_SENDS];
    uint32_t count = 0, length;
    int error;

    for (; line->posted - line->retired < RC_SENDS; line->posted++, count++) {
        if (!(length = prepare_request(line, &chain[count])))
            break;
        pieces[count] = slot_piece(line, RC_RECEIVES + line->posted % RC_SENDS, length);
        chain[count].sg_list = &pieces[count];
        chain[count].num_sge = 1;
        if (count)
            chain[count - 1].next = &chain[count];
    }
    if (count && (error = ibv_post_send(line->qp, chain, &refused)))
        fail_call(line, "posting a send", error);
    return count;
}

/* Arming covers only later completions, so a pump that arms is followed by another. */
uint64_t rc_pump(struct gw_line *base)
{
    struct rc_line *line = rc_line_of(base);
    struct gw_connection *connection = base->connection;

    if (!base->open) {
        if (base->leave_by)
            gw_line_left(base);
        return NEVER;
    }

    bool busy = retire_sends(line);

    busy |= receive_frames(line);
    busy |= post_sends(line);
    if (base->leave_by && line->posted == line->retired)
        gw_line_left(base);
    if (busy)
        return 0;
    if (line->armed)
        return gw_reader_is_whole(&connection->reader) ? connection->gateway->now + GW_STALL_RETRY
                                                       : NEVER;
    line->armed = true;
    if (ibv_req_notify_cq(line->send_cq, 0) || ibv_req_notify_cq(line->receive_cq, 0))
        fail_call(line, "arming a completion queue", EIO);
    return 0;
}
