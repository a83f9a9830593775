#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "common/datagram/ud.h"

#define LARGEST_MTU 4096U
#define BUFFER_BYTES (LARGEST_MTU + 64) /* a receive begins with 40 bytes for the GRH */
#define SHARED_RECEIVES 128U
#define FLOW_RECEIVES 24U
#define FLOW_SENDS 8U
/* An address holds a MAC address and an index into the GID table, and either can change. */
#define SENDER_LIFE_NS (2 * NS_PER_S)
/* On RoCE, Linux waits a second for a neighbour that does not answer before it fails to make an
 * address. A prober that can send but not receive would thus keep us from answering any other, so
 * the next try waits this many times as long as the failure took. */
#define FAILURE_PAUSE_FACTOR 10

static unsigned char *buffer_at(const struct ud_queue *queue, uint64_t index)
{
    return queue->memory + index * BUFFER_BYTES;
}

static size_t memory_bytes(const struct ud_queue *queue)
{
    return (size_t)(queue->receive_count + queue->send_count) * BUFFER_BYTES;
}

/* ---- Addresses ---- */

static bool is_roce_v2(const struct ud_queue *queue, const struct ibv_ah_attr *attr)
{
    struct ibv_gid_entry entry;
    return attr->is_global &&
           ibv_query_gid_ex(queue->device->context, queue->port, attr->grh.sgid_index, &entry, 0) ==
               0 &&
           entry.gid_type == IBV_GID_TYPE_ROCE_V2;
}

struct ud_address *ud_address_open(const struct ud_queue *queue, struct ibv_ah_attr *attr)
{
    struct ud_address *address = malloc(sizeof(*address));
    if (!address)
        return NULL;
    *address = (struct ud_address){
        .users = 1, .flow_label = attr->grh.flow_label, .is_udp = is_roce_v2(queue, attr)};
    address->handle = ibv_create_ah(queue->device->pd, attr);
    if (address->handle)
        return address;
    free(address);
    return NULL;
}

void ud_address_release(struct ud_address *address)
{
    if (!address || --address->users)
        return;
    ibv_destroy_ah(address->handle);
    free(address);
}

/* libibverbs copies what is left of the request's hop limit, which may not reach back. And an IPv4
 * header has no flow label, so the request names one. */
static struct ud_address *open_way_back(const struct arrival *arrival, const struct packet *request)
{
    struct ibv_wc completion = arrival->completion;
    struct ibv_grh grh = arrival->grh;
    struct ibv_ah_attr attr;
    if (ibv_init_ah_from_wc(arrival->queue->device->context, arrival->queue->port, &completion,
                            &grh, &attr) != 0)
        return NULL;
    attr.grh.hop_limit = HOP_LIMIT;
    attr.grh.traffic_class = request->tos;
    attr.grh.flow_label = request->flow;
    return ud_address_open(arrival->queue, &attr);
}

struct ud_address *ud_address_of_sender(const struct arrival *arrival, const struct packet *request)
{
    struct ud_sender *sender = &arrival->queue->senders[request->session % UD_SENDERS];
    if (sender->session != request->session || sender->qp_number != arrival->completion.src_qp ||
        sender->expiry_ns < arrival->taken_ns) {
        ud_address_release(sender->address);
        *sender =
            (struct ud_sender){request->session, arrival->completion.src_qp,
                               arrival->taken_ns + SENDER_LIFE_NS, open_way_back(arrival, request)};
        if (!sender->address)
            sender->expiry_ns =
                arrival->taken_ns + FAILURE_PAUSE_FACTOR * (clock_now_ns() - arrival->taken_ns);
    }
    return sender->address;
}

/* ---- Completions ---- */

/* These return 1, 0 if there is no completion, or -1 if the queue is broken. */
static int poll_stamped(struct ibv_cq_ex *cq, bool receives, struct ibv_wc *completion,
                        uint64_t *ticks)
{
    int error = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0});
    if (error)
        return error == ENOENT ? 0 : -1;
    *completion = (struct ibv_wc){.wr_id = cq->wr_id, .status = cq->status};
    if (cq->status == IBV_WC_SUCCESS)
        *ticks = ibv_wc_read_completion_ts(cq);
    if (cq->status == IBV_WC_SUCCESS && receives) {
        completion->byte_len = ibv_wc_read_byte_len(cq);
        completion->src_qp = ibv_wc_read_src_qp(cq);
        completion->wc_flags = ibv_wc_read_wc_flags(cq);
        completion->slid = (uint16_t)ibv_wc_read_slid(cq);
        completion->sl = ibv_wc_read_sl(cq);
        completion->dlid_path_bits = ibv_wc_read_dlid_path_bits(cq);
    }
    ibv_end_poll(cq);
    return 1;
}

/* Returns whether there was a completion, and it was a success. */
static bool poll_one(struct ud_queue *queue, const struct ud_completions *from,
                     struct ibv_wc *completion, uint64_t *ticks)
{
    int count = from->stamped
                    ? poll_stamped(from->stamped, from == &queue->received, completion, ticks)
                    : ibv_poll_cq(from->cq, 1, completion);
    queue->has_failed |= count < 0 || (count && completion->status != IBV_WC_SUCCESS);
    return count > 0 && !queue->has_failed;
}

static void reap_sends(struct ud_queue *queue)
{
    struct ibv_wc completion;
    uint64_t ticks = 0;
    while (queue->sends_done != queue->sends_posted &&
           poll_one(queue, &queue->sent, &completion, &ticks)) {
        const struct ud_send *send = &queue->sends[queue->sends_done++ % queue->send_count];
        ud_address_release(send->address);
        if (send->ticket)
            queue->departures[send->ticket % UD_DEPARTURES] =
                (struct ud_departure){send->ticket, ticks};
    }
}

void ud_find_departure(struct ud_queue *queue, uint32_t ticket, int64_t *left_ns)
{
    const struct ud_departure *departure = &queue->departures[ticket % UD_DEPARTURES];
    reap_sends(queue);
    if (ticket && departure->ticket == ticket)
        adapter_clock_convert(&queue->device->clock, departure->ticks, left_ns);
}

/* ---- Receiving ---- */

static int post_receive(struct ud_queue *queue, uint64_t index)
{
    struct ibv_sge buffer = {(uintptr_t)buffer_at(queue, index), BUFFER_BYTES, queue->region->lkey};
    struct ibv_recv_wr request = {.wr_id = index, .sg_list = &buffer, .num_sge = 1}, *refused;
    return ibv_post_recv(queue->qp, &request, &refused);
}

static void date_arrival(struct arrival *arrival, uint64_t ticks)
{
    struct adapter_clock *clock = &arrival->queue->device->clock;
    if (arrival->queue->received.stamped)
        adapter_clock_check(clock);
    arrival->arrived_ns = arrival->taken_ns = clock_now_ns();
    arrival->clock = arrival->queue->received.stamped ? clock->verdict : DATAGRAM_CLOCK_HOST;
    if (arrival->clock == DATAGRAM_CLOCK_ADAPTER &&
        !adapter_clock_convert(clock, ticks, &arrival->arrived_ns))
        arrival->clock = DATAGRAM_CLOCK_REJECTED;
}

static bool receive(struct datagram_endpoint *endpoint, struct ud_queue *queue)
{
    struct arrival arrival = {.queue = queue};
    uint64_t ticks = 0;
    if (!poll_one(queue, &queue->received, &arrival.completion, &ticks))
        return false;
    date_arrival(&arrival, ticks);
    const unsigned char *buffer = buffer_at(queue, arrival.completion.wr_id);
    if (arrival.completion.byte_len > sizeof(arrival.grh))
        arrival.length = arrival.completion.byte_len - sizeof(arrival.grh);
    memcpy(&arrival.grh, buffer, sizeof(arrival.grh));
    memcpy(endpoint->buffer, buffer + sizeof(arrival.grh), arrival.length);
    queue->has_failed |= post_receive(queue, arrival.completion.wr_id) != 0;
    endpoint_receive(endpoint, &arrival);
    return true;
}

static void arm(struct ud_queue *queue)
{
    struct ibv_cq *cq;
    void *unused;
    while (ibv_get_cq_event(queue->channel, &cq, &unused) == 0)
        ibv_ack_cq_events(cq, 1);
    queue->has_failed |= ibv_req_notify_cq(queue->received.cq, 0) != 0;
}

/* A completion that came before the queue was armed raises no event, so it is polled once more. */
static void take_completion(struct datagram_endpoint *endpoint, struct source *source)
{
    struct ud_queue *queue = OWNER_OF(source, struct ud_queue, source);
    if (!queue->has_failed && receive(endpoint, queue))
        return;
    arm(queue);
    if (!queue->has_failed && receive(endpoint, queue))
        return;
    source_drained(source);
    if (queue->has_failed)
        ud_queue_abandon(endpoint, queue);
}

/* ---- Sending ---- */

/* A queue pair that has failed is closed from the loop, where nobody is using it. */
static int post_send(struct datagram_endpoint *endpoint, struct ud_queue *queue,
                     struct ud_send send, uint32_t qp_number, uint32_t key, size_t length)
{
    reap_sends(queue);
    if (!queue->has_failed && queue->sends_posted - queue->sends_done == queue->send_count)
        return -EAGAIN;
    uint64_t index = queue->sends_posted % queue->send_count;
    unsigned char *bytes = buffer_at(queue, queue->receive_count + index);
    struct ibv_sge buffer = {(uintptr_t)bytes, (uint32_t)length, queue->region->lkey};
    struct ibv_send_wr request = {.sg_list = &buffer,
                                  .num_sge = 1,
                                  .opcode = IBV_WR_SEND,
                                  .wr.ud = {send.address->handle, qp_number, key}},
                       *refused;
    if (!queue->has_failed) {
        memcpy(bytes, endpoint->buffer, length);
        queue->has_failed = ibv_post_send(queue->qp, &request, &refused) != 0;
    }
    if (queue->has_failed) {
        if (cds_list_empty(&queue->source.ready))
            cds_list_add_tail(&queue->source.ready, &endpoint->ready);
        return -EIO;
    }
    send.address->users++;
    queue->sends[index] = send;
    queue->sends_posted++;
    return 0;
}

int ud_send(struct datagram_peer *peer, const struct packet *packet)
{
    char detail[DATAGRAM_DETAIL_TEXT];
    const struct urds_path *path = &peer->status.path;
    if (packet->length > path->mtu) {
        explain_error(detail, 0,
                      "a UD probe is one packet, and %u bytes are more than the path's MTU of %u",
                      packet->length, path->mtu);
        return peer_fail_locally(peer, -EMSGSIZE, detail);
    }
    int result =
        post_send(peer->endpoint, peer->queue, (struct ud_send){peer->address, packet->ticket},
                  peer->remote_qp, peer->remote_key, packet->length);
    if (result == 0)
        return 0;
    explain_error(detail, 0, "%s port %u %s", path->device, path->port,
                  result == -EAGAIN ? "has not sent the earlier probes yet" : "failed to send");
    return peer_fail_locally(peer, result, detail);
}

int ud_answer(struct datagram_endpoint *endpoint, const struct arrival *arrival,
              struct ud_address *address)
{
    return post_send(endpoint, arrival->queue, (struct ud_send){.address = address},
                     arrival->completion.src_qp, RDMA_UDP_QKEY, arrival->length);
}

/* ---- Opening and closing. Each step returns false with errno set. ---- */

/* mlx4 cannot give both a timestamp and the sender's LID, and so goes without timestamps. */
static bool open_completions(struct ud_queue *queue, struct ud_completions *completions,
                             unsigned count, bool stamped)
{
    struct ibv_cq_init_attr_ex attr = {.cqe = count,
                                       .channel = queue->channel,
                                       .wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_SRC_QP |
                                                   IBV_WC_EX_WITH_SLID | IBV_WC_EX_WITH_SL |
                                                   IBV_WC_EX_WITH_DLID_PATH_BITS |
                                                   IBV_WC_EX_WITH_COMPLETION_TIMESTAMP};
    completions->stamped = stamped ? ibv_create_cq_ex(queue->device->context, &attr) : NULL;
    completions->cq = completions->stamped ? ibv_cq_ex_to_cq(completions->stamped)
                                           : ibv_create_cq(queue->device->context, (int)count, NULL,
                                                           queue->channel, 0);
    return completions->cq != NULL;
}

static bool open_channel(struct datagram_endpoint *endpoint, struct ud_queue *queue)
{
    queue->channel = ibv_create_comp_channel(queue->device->context);
    if (!queue->channel)
        return false;
    queue->source = (struct source){.take = take_completion, .fd = queue->channel->fd};
    return source_add(endpoint, &queue->source) == 0 &&
           open_completions(queue, &queue->received, queue->receive_count,
                            queue->device->has_clock) &&
           open_completions(queue, &queue->sent, queue->send_count, queue->received.stamped);
}

static bool register_memory(struct ud_queue *queue)
{
    void *memory =
        mmap(NULL, memory_bytes(queue), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    queue->memory = memory;
    queue->region =
        ibv_reg_mr(queue->device->pd, memory, memory_bytes(queue), IBV_ACCESS_LOCAL_WRITE);
    return queue->region != NULL;
}

static bool start_queue_pair(struct ud_queue *queue, struct ibv_qp_attr *attr, int mask)
{
    struct ibv_qp_init_attr init = {.send_cq = queue->sent.cq,
                                    .recv_cq = queue->received.cq,
                                    .cap = {queue->send_count, queue->receive_count, 1, 1, 0},
                                    .qp_type = IBV_QPT_UD,
                                    .sq_sig_all = 1};
    queue->qp = ibv_create_qp(queue->device->pd, &init);
    if (!queue->qp)
        return false;
    int error = ibv_modify_qp(queue->qp, attr, mask);
    for (unsigned i = 0; !error && i < queue->receive_count; i++)
        error = post_receive(queue, i);
    errno = error
                ?: ibv_modify_qp(queue->qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTR},
                                 IBV_QP_STATE)
                ?: ibv_modify_qp(queue->qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTS},
                                 IBV_QP_STATE | IBV_QP_SQ_PSN)
                ?: ibv_req_notify_cq(queue->received.cq, 0);
    return !errno;
}

struct ud_queue *ud_queue_open(struct datagram_endpoint *endpoint, struct ud_device *device,
                               struct ibv_qp_attr *attr, int mask, uint16_t flow)
{
    struct ud_queue *queue = calloc(1, sizeof(*queue));
    if (!queue)
        return NULL;
    queue->device = device;
    queue->port = attr->port_num;
    queue->partition = attr->pkey_index;
    queue->flow = flow;
    queue->receive_count = flow ? FLOW_RECEIVES : SHARED_RECEIVES;
    queue->send_count = flow ? FLOW_SENDS : UD_MAX_SENDS;
    cds_list_add_tail(&queue->node, &device->queues);
    if (open_channel(endpoint, queue) && register_memory(queue) &&
        start_queue_pair(queue, attr, mask))
        return queue;
    int error = errno ?: EIO;
    ud_queue_close(endpoint, queue);
    errno = error;
    return NULL;
}

void ud_queue_close(struct datagram_endpoint *endpoint, struct ud_queue *queue)
{
    if (queue->qp)
        ibv_destroy_qp(queue->qp);
    while (queue->sends_done != queue->sends_posted)
        ud_address_release(queue->sends[queue->sends_done++ % queue->send_count].address);
    for (size_t i = 0; i < UD_SENDERS; i++)
        ud_address_release(queue->senders[i].address);
    if (queue->region)
        ibv_dereg_mr(queue->region);
    if (queue->memory)
        munmap(queue->memory, memory_bytes(queue));
    if (queue->sent.cq)
        ibv_destroy_cq(queue->sent.cq);
    if (queue->received.cq)
        ibv_destroy_cq(queue->received.cq);
    if (queue->channel) {
        source_remove(endpoint, &queue->source);
        ibv_destroy_comp_channel(queue->channel);
    }
    cds_list_del(&queue->node);
    free(queue);
}
