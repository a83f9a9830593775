/* The general send path, for messages that carry an RDMA transfer, ask for a notice, or go to a
 * stock peer. It also reads the notices that say how those sends ended. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "stress/plan/when.h"
#include "stress/task/payload.h"
#include "stress/task/rdma.h"

/* The upper half of a notice's token is the index of the remote task. The lower half is the slot of
 * the transfer, or this value. */
#define NO_TRANSFER UINT32_MAX

bool extended_prepare(struct task *task)
{
    const struct plan *plan = &task->plan;
    size_t most = MAX(plan->request_size, plan->ack_size);
    size_t header = task->remotes.all[0].send_template.size;
    /* Mainline kernels have no notices for plain sends. */
    task->notified = plan->async && task->args.setup->endpoint.transport != URDS_TRANSPORT_KERNEL;
    task->extended = plan->rdma_size || plan->stock || task->notified;
    if (!task->extended)
        return true;
    task->outgoing = calloc(1, most);
    if (!task->outgoing)
        return task_fail_no_memory(task);
    if (plan->stock && plan->verify) {
        stock_payload_fill(task->outgoing + header, most - header);
        task->stock_payload = task->outgoing + header;
    }
    return !plan->rdma_size || rdma_prepare(task);
}

static struct urds_request request_to(const struct remote *remote, unsigned flags)
{
    return (struct urds_request){
        .size = sizeof(struct urds_request), .flags = flags, .peer = remote->spec.addr};
}

static int submit(struct task *task, struct remote *remote, uint32_t slot,
                  struct urds_request *request)
{
    request->token =
        (uint64_t)(remote - task->remotes.all) << 32 | (request->transfer ? slot : NO_TRANSFER);
    if (task->notified && !request->transfer)
        request->flags |= URDS_NOTIFY;
    int result = urds_send_request(task->endpoint, request);
    if (result < 0)
        return result;
    if (request->transfer)
        remote->rdma[slot].local.op = (uint8_t)request->transfer;
    remote->notices_awaited += request->transfer || task->notified;
    return 0;
}

/* Without a fence, a READ goes ahead on an empty message, and its ack waits for the notice. */
static int begin_unfenced_reads(struct task *task, struct remote *remote)
{
    for (; remote->owed_begun < remote->owed; remote->owed_begun++) {
        uint32_t at =
            remote->owed_slots[(remote->owed_first + remote->owed_begun) % task->plan.depth];
        struct rdma_slot *slot = &remote->rdma[at];
        struct urds_request request = request_to(remote, 0);
        if (slot->asked.op != URDS_TRANSFER_READ)
            continue;
        if (slot->local.op)
            return -EINPROGRESS;
        rdma_attach(task, slot, &request);
        int result = submit(task, remote, at, &request);
        if (result < 0)
            return result;
        slot->asked.op = URDS_TRANSFER_NONE;
    }
    return 0;
}

static int make_ack_ready(struct task *task, struct remote *remote, uint32_t slot)
{
    int result = task->plan.rdma_fence ? 0 : begin_unfenced_reads(task, remote);
    if (result < 0 && !remote->owed_begun)
        return result;
    return remote->rdma[slot].local.op ? -EINPROGRESS : 0;
}

int extended_send(struct task *task, struct remote *remote, struct header header, unsigned flags)
{
    const struct plan *plan = &task->plan;
    struct urds_request request = request_to(remote, flags);
    struct rdma_fields fields = {0};
    size_t skip = remote->send_template.size;
    int result;
    if (remote->rdma && header.op == OP_ACK) {
        struct rdma_slot *slot = &remote->rdma[header.slot];
        if ((result = make_ack_ready(task, remote, header.slot)) < 0)
            return result;
        fields = slot->asked.op ? rdma_attach(task, slot, &request) : slot->asked;
    } else if (remote->rdma) {
        fields = rdma_offer(task, remote, header.slot, &request);
    }
    request.data = task->outgoing;
    request.length = header.op == OP_ACK ? plan->ack_size : plan->request_size;
    header_write(task->outgoing, &remote->send_template, header);
    rdma_fields_write(task->outgoing, &fields);
    if (plan->verify && !plan->stock)
        seeded_payload_fill(task->outgoing + skip, request.length - skip,
                            seed_mix(remote->send_key, remote->next_sequence));
    result = submit(task, remote, header.slot, &request);
    if (result == 0 && header.op == OP_ACK && remote->owed_begun)
        remote->owed_begun--;
    return result;
}

static void take_notice(struct task *task, const struct urds_notice *notice)
{
    char peer[URDS_ADDR_TEXT], when[WHEN_TEXT];
    struct remote *remote = &task->remotes.all[notice->token >> 32];
    uint32_t slot = (uint32_t)notice->token;
    bool done = notice->status == URDS_STATUS_DONE;
    remote->notices_awaited--;
    if (slot != NO_TRANSFER)
        rdma_end(task, remote, &remote->rdma[slot], done);
    if (!done && !task_stock_run_is_over(task))
        task_fail_remote(task, remote,
                         "%s to %s failed at %s: %s; rds-info --history shows the link's events",
                         slot == NO_TRANSFER ? "a send" : "an RDMA transfer",
                         urds_addr_text(&remote->spec.addr, peer), when_text(task->now_ns, when),
                         urds_status_text((enum urds_status)notice->status));
    remote_queue_push(&task->ready, remote);
}

void extended_read_notices(struct task *task)
{
    struct urds_notice notices[BATCH_MESSAGES];
    int count;
    do {
        count = urds_next_notices(task->endpoint, notices, BATCH_MESSAGES);
        for (int i = 0; i < count; i++)
            take_notice(task, &notices[i]);
    } while (count == BATCH_MESSAGES);
}
