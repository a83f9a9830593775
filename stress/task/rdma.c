/* With -v the data's seed is the header's pattern field, which differs for every request. The
 * responder checks a READ at its notice, and the requester checks a WRITE at its ack. */
#include "stress/task/rdma.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "stress/task/payload.h"

static unsigned offer_flags(const struct plan *plan)
{
    return (plan->rdma_mode != RDMA_WRITE_ONLY ? URDS_REGION_READ : 0) |
           (plan->rdma_mode != RDMA_READ_ONLY ? URDS_REGION_WRITE : 0) |
           (plan->rdma_once ? URDS_REGION_ONCE : 0);
}

static bool register_buffer(struct task *task, struct rdma_buffer *buffer, unsigned flags)
{
    if (urds_region_register(task->endpoint, buffer->data, plan_transfer_bytes(&task->plan),
                             flags | URDS_REGION_RELAXED, &buffer->region) == 0)
        return true;
    task_abort(task, "register its RDMA buffers, which -t, -d, -D and -I multiply");
    return false;
}

static bool prepare_buffers(struct task *task, struct remote *remote, bool offered)
{
    const struct plan *plan = &task->plan;
    size_t room = plan_transfer_room(plan);
    uint8_t *memory =
        mmap(NULL, plan->depth * room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return task_fail_no_memory(task);
    for (uint32_t i = 0; i < plan->depth; i++) {
        struct rdma_buffer *buffer = offered ? &remote->rdma[i].offered : &remote->rdma[i].local;
        buffer->data = memory + i * room + plan->rdma_alignment;
        if (!register_buffer(task, buffer, offered ? offer_flags(plan) : 0))
            return false;
    }
    return true;
}

bool rdma_prepare(struct task *task)
{
    for (size_t i = 0; i < task->remotes.count; i++) {
        struct remote *remote = &task->remotes.all[i];
        remote->rdma = calloc(task->plan.depth, sizeof(*remote->rdma));
        if (!remote->rdma)
            return task_fail_no_memory(task);
        if ((remote->spec.requested && !prepare_buffers(task, remote, true)) ||
            (remote->spec.served && !prepare_buffers(task, remote, false)))
            return false;
    }
    return true;
}

static void fill(const struct plan *plan, const struct rdma_buffer *buffer)
{
    if (plan->verify && plan->stock)
        stock_data_fill(buffer->data, plan_transfer_bytes(plan), buffer->pattern);
    else if (plan->verify)
        seeded_payload_fill(buffer->data, plan_transfer_bytes(plan), buffer->pattern);
}

/* Each transfer has a pattern of its own, so a buffer that the data never reached fails the check
 * too. The stock tool fills only the first of the -I buffers. */
static void check(struct task *task, struct remote *remote, const struct rdma_buffer *buffer)
{
    const struct plan *plan = &task->plan;
    size_t length = plan->stock ? plan->rdma_size : plan_transfer_bytes(plan), wrong = 0, first = 0;
    if (plan->verify && plan->stock)
        wrong = stock_data_damage(buffer->data, length, buffer->pattern, &first);
    else if (plan->verify && !seeded_payload_matches(buffer->data, length, buffer->pattern))
        wrong = seeded_payload_damage(buffer->data, length, buffer->pattern, &first);
    if (!wrong)
        return;
    task_count(task, COUNT_CORRUPT, 1);
    task_describe_fault(
        task, remote, "an RDMA %s has corrupted data at offset %zu; %zu out of %zu bytes corrupted",
        buffer->op == URDS_TRANSFER_READ ? "READ" : "WRITE", first, wrong, length);
}

static uint8_t next_op(const struct task *task, const struct remote *remote)
{
    /* A kernel can register memory only once its link is up. */
    if (task->plan.stock && !remote->answers)
        return URDS_TRANSFER_NONE;
    if (task->plan.rdma_mode != RDMA_ALTERNATE)
        return task->plan.rdma_mode == RDMA_READ_ONLY ? URDS_TRANSFER_READ : URDS_TRANSFER_WRITE;
    uint64_t turn = remote->answers + remote->open + remote->spec.addr.port;
    return turn % 2 ? URDS_TRANSFER_READ : URDS_TRANSFER_WRITE;
}

struct rdma_fields rdma_offer(struct task *task, struct remote *remote, uint32_t slot,
                              struct urds_request *request)
{
    const struct plan *plan = &task->plan;
    struct rdma_buffer *buffer = &remote->rdma[slot].offered;
    buffer->op = next_op(task, remote);
    if (!buffer->op)
        return (struct rdma_fields){0};
    buffer->pattern = seed_mix(~remote->send_key, remote->next_sequence);
    if (buffer->op == URDS_TRANSFER_READ)
        fill(plan, buffer);
    request->offer = buffer->region;
    return (struct rdma_fields){
        .op = buffer->op,
        .pattern = buffer->pattern,
        .cookie = plan->rdma_get_mr ? urds_region_cookie(task->endpoint, buffer->region) : 0,
        .size = (uint32_t)plan->rdma_size,
        .count = (uint32_t)plan->rdma_buffers};
}

struct rdma_fields rdma_attach(struct task *task, struct rdma_slot *slot,
                               struct urds_request *request)
{
    static struct urds_buffer buffers[URDS_MAX_BUFFERS];
    const struct plan *plan = &task->plan;
    for (size_t i = 0; i < plan->rdma_buffers; i++)
        buffers[i] = (struct urds_buffer){slot->local.region,
                                          slot->local.data + i * plan->rdma_size, plan->rdma_size};
    slot->local.pattern = slot->asked.pattern;
    if (slot->asked.op == URDS_TRANSFER_WRITE)
        fill(plan, &slot->local);
    else if (plan->rdma_fence)
        request->flags |= URDS_FENCE;
    request->transfer = slot->asked.op;
    request->buffers = buffers;
    request->buffer_count = (uint32_t)plan->rdma_buffers;
    request->cookie = slot->asked.cookie;
    request->offset = slot->asked.offset;
    return slot->asked;
}

static void count_bad_fields(struct task *task, struct remote *remote, struct header header)
{
    task_count(task, COUNT_CORRUPT, 1);
    task_describe_fault(task, remote, "the %s for slot %u has bogus RDMA fields",
                        header.op == OP_ACK ? "ack" : "request", header.slot);
}

static bool take_request(struct task *task, struct remote *remote, struct rdma_slot *slot,
                         struct rdma_fields fields)
{
    const struct plan *plan = &task->plan;
    uint64_t offered = urds_recv_cookie(task->endpoint);
    if (offered)
        fields.cookie = offered;
    bool fits = (fields.op == URDS_TRANSFER_READ || fields.op == URDS_TRANSFER_WRITE) &&
                fields.cookie && !fields.offset && fields.size == plan->rdma_size &&
                fields.count == plan->rdma_buffers && remote->spec.served;
    slot->asked = fits ? fields : (struct rdma_fields){0};
    return fits || (plan->stock && !fields.op); /* its first requests offer no region */
}

static bool take_ack(struct task *task, struct remote *remote, struct rdma_buffer *buffer,
                     struct rdma_fields echo)
{
    const struct plan *plan = &task->plan;
    if (!buffer->op)
        return !echo.op;
    bool unfenced = buffer->op == URDS_TRANSFER_READ && !plan->rdma_fence;
    bool fits =
        echo.pattern == buffer->pattern && (echo.op == buffer->op || (unfenced && !echo.op));
    if (fits && buffer->op == URDS_TRANSFER_WRITE)
        check(task, remote, buffer);
    if (fits)
        task_count(task,
                   buffer->op == URDS_TRANSFER_WRITE ? COUNT_TRANSFERS_IN : COUNT_TRANSFERS_OUT, 1);
    buffer->op = URDS_TRANSFER_NONE;
    if (plan->rdma_once || plan->rdma_cache)
        return fits;
    if (urds_region_release(task->endpoint, buffer->region) < 0)
        task_abort(task, "release a region");
    else
        register_buffer(task, buffer, offer_flags(plan));
    return fits;
}

void rdma_take(struct task *task, struct remote *remote, struct header header,
               const uint8_t *message)
{
    struct rdma_slot *slot = &remote->rdma[header.slot];
    struct rdma_fields fields = rdma_fields_read(message);
    if (!(header.op == OP_ACK ? take_ack(task, remote, &slot->offered, fields)
                              : take_request(task, remote, slot, fields)))
        count_bad_fields(task, remote, header);
}

void rdma_end(struct task *task, struct remote *remote, struct rdma_slot *slot, bool done)
{
    bool read = slot->local.op == URDS_TRANSFER_READ;
    if (done && read)
        check(task, remote, &slot->local);
    if (done)
        task_count(task, read ? COUNT_TRANSFERS_IN : COUNT_TRANSFERS_OUT, 1);
    slot->local.op = URDS_TRANSFER_NONE;
}
