/* Sending. A small frame goes inline, one in the arena goes from where it is, and any other is
 * first copied to a bounce slot. */
#include <errno.h>
#include <string.h>

#include "rds/transport/verbs/internal.h"

#define BATCH_MAX 32U
/* A batch ends at this many slots, so that a long chain frees some while the rest are being sent.
 */
#define BATCH_SLOTS_MAX 8U
#define NO_SLOT UINT32_MAX
/* Once only a quarter of the budget or of the slots is left, a link may hold no more than this. So
 * links that are stuck cannot keep the others from sending. */
#define SCARCE_SHARE 2U

static void free_slot(struct device *device, uint32_t slot)
{
    device->free_slot_bits[slot / BANK_SLOTS] |= (__uint128_t)1 << slot % BANK_SLOTS;
    device->free_slots++;
}

void verbs_prepare_sending(struct device *device)
{
    const struct ibv_send_wr request = {.wr_id = WR_SEND, .num_sge = 1, .opcode = IBV_WR_SEND};

    device->arena_request = request;
    device->arena_request.sg_list = &device->single_sge;
    device->inline_request = device->arena_request;
    device->inline_request.send_flags = IBV_SEND_INLINE;
    device->single_sge.lkey = device->arena_mr ? device->arena_mr->lkey : 0;
    for (unsigned i = 0; i < CHAIN_MAX; i++) {
        device->chain[i] = request;
        device->chain[i].sg_list = &device->chain_sges[i];
        device->chain[i].next = i + 1 < CHAIN_MAX ? &device->chain[i + 1] : NULL;
    }
    for (uint32_t slot = 0; slot < device->slot_count; slot++)
        free_slot(device, slot);
    device->send_budget = device->send_capacity;
}

/* An idle link keeps its open batch, and no completion will give that back. So batches are smaller
 * when there are more links, and the last quarter of the budget is used for single sends, each of
 * them signalled. Whenever the budget is empty, a completion is therefore on its way. */
bool verbs_open_batch(struct verbs_link *link)
{
    struct device *device = link->device;
    uint32_t size = 1, limit = SCARCE_SHARE;

    if (device->send_budget >= device->send_capacity / 4 + BATCH_MAX) {
        limit = link->send_depth;
        size = min_u32(max_u32(device->send_capacity / 2 / device->link_count, 1),
                       min_u32(limit / 2, BATCH_MAX));
    }
    if (link->failed || link->reserved_sends >= limit || device->send_budget == 0)
        return false;
    size = min_u32(size, limit - link->reserved_sends);
    device->send_budget -= size;
    link->reserved_sends += size;
    link->batch_size = link->batch_left = size;
    return true;
}

void verbs_close_batch(struct verbs_link *link, struct ibv_send_wr *last)
{
    last->send_flags |= IBV_SEND_SIGNALED;
    last->wr_id = WR_SEND | (uint64_t)link->batch_slots << WR_SLOTS_SHIFT |
                  (link->batch_size - link->batch_left);
    link->device->send_budget += link->batch_left;
    link->reserved_sends -= link->batch_left;
    link->batch_size = link->batch_left = link->batch_slots = 0;
}

/* Finds `count` free slots in a row. Returns the first of them, or NO_SLOT. */
static uint32_t find_run(const struct device *device, uint32_t count)
{
    for (uint32_t bank = 0; bank < SCALE_MAX; bank++) {
        __uint128_t starts = device->free_slot_bits[bank];

        for (uint32_t i = 1; i < count; i++)
            starts &= starts >> 1;
        if ((uint64_t)starts)
            return bank * BANK_SLOTS + (uint32_t)__builtin_ctzll((uint64_t)starts);
        if (starts)
            return bank * BANK_SLOTS + 64 + (uint32_t)__builtin_ctzll((uint64_t)(starts >> 64));
    }
    return NO_SLOT;
}

static void hold_slot(struct verbs_link *link, uint16_t slot)
{
    struct device *device = link->device;

    device->free_slot_bits[slot / BANK_SLOTS] &= ~((__uint128_t)1 << slot % BANK_SLOTS);
    device->free_slots--;
    if (link->slots_held++ == 0)
        link->oldest_slot = slot;
    else
        device->next_slot[link->newest_slot] = slot;
    link->newest_slot = slot;
    link->batch_slots++;
}

static uint8_t *take_slots(struct verbs_link *link, uint32_t length)
{
    struct device *device = link->device;
    uint32_t quarter = device->slot_count / 4;
    uint32_t share = device->free_slots > quarter ? quarter : SCARCE_SHARE;
    uint32_t count = (length + device->slot_size - 1) / device->slot_size;
    uint32_t first = find_run(device, count);

    if (first == NO_SLOT || link->slots_held >= share)
        return NULL;
    for (uint32_t slot = first; slot < first + count; slot++)
        hold_slot(link, (uint16_t)slot);
    return device->bounce.bytes + (size_t)first * device->slot_size;
}

void verbs_free_sends(struct verbs_link *link, uint32_t sends, uint32_t slots)
{
    struct device *device = link->device;

    link->reserved_sends -= sends;
    device->send_budget += sends;
    link->slots_held -= slots;
    while (slots--) {
        free_slot(device, link->oldest_slot);
        link->oldest_slot = device->next_slot[link->oldest_slot];
    }
}

ALWAYS_INLINE bool in_arena(const struct device *device, const void *frame)
{
    return (uintptr_t)frame - device->arena < device->arena_size;
}

static COLD int fail_post(struct verbs_link *link, int error)
{
    verbs_fail_call(link, "posting a send", error);
    return -EAGAIN;
}

static void post_chain(struct verbs_link *link)
{
    struct device *device = link->device;
    struct ibv_send_wr *last = &device->chain[device->chain_length - 1];
    struct ibv_send_wr *rest = last->next, *refused;

    device->chain_length = 0;
    if (unlikely(link->failed))
        return;
    if (link->batch_slots)
        verbs_close_batch(link, last);
    last->next = NULL;
    int error = ibv_post_send(link->cm.qp, device->chain, &refused);
    last->next = rest;
    if (unlikely(error))
        fail_post(link, error);
}

void verbs_batch_send(struct link *base)
{
    struct verbs_link *link = verbs_link_of(base);

    if (link->device && link->device->chain_length)
        post_chain(link);
}

int verbs_batch_add(struct link *base, const void *head, uint32_t head_length, const void *body,
                    uint32_t body_length)
{
    struct verbs_link *link = verbs_link_of(base);
    struct device *device = link->device;

    if (unlikely(link->batch_left == 0) && (link->failed || !verbs_open_batch(link)))
        return -EAGAIN;

    uint32_t place = device->chain_length, length = head_length + body_length;
    struct ibv_send_wr *request = &device->chain[place];
    struct ibv_sge *sge = &device->chain_sges[place];
    bool is_inline = length <= link->inline_size;

    if (body_length == 0 && in_arena(device, head)) {
        *sge = (struct ibv_sge){(uintptr_t)head, length, device->single_sge.lkey};
    } else {
        uint8_t *copy = is_inline ? device->chain_bytes[place] : take_slots(link, length);
        if (!copy)
            return -EAGAIN;
        memcpy(copy, head, head_length);
        if (body_length)
            memcpy(copy + head_length, body, body_length);
        *sge = (struct ibv_sge){(uintptr_t)copy, length, device->bounce.mr->lkey};
    }
    request->wr_id = WR_SEND;
    request->send_flags = is_inline ? IBV_SEND_INLINE : 0;
    if (--link->batch_left == 0 || link->batch_slots >= BATCH_SLOTS_MAX)
        verbs_close_batch(link, request);
    if (++device->chain_length == CHAIN_MAX)
        post_chain(link);
    return 0;
}

static NOINLINE int send_as_chain(struct link *base, const void *frame, uint32_t length)
{
    int result = verbs_batch_add(base, frame, length, NULL, 0);

    verbs_batch_send(base);
    return verbs_link_of(base)->failed ? -EAGAIN : result;
}

/* Returns 0 or an errno. */
ALWAYS_INLINE int post_single(struct verbs_link *link, struct ibv_send_wr *request,
                              const void *frame, uint32_t length)
{
    struct device *device = link->device;

    device->single_sge.addr = (uintptr_t)frame;
    device->single_sge.length = length;
    return ibv_post_send(link->cm.qp, request, &device->refused);
}

/* For a send that opens a batch, closes one, or needs a bounce slot. It leaves the request that
 * it has used unsignalled again. */
static NOINLINE int send_slow(struct verbs_link *link, const void *frame, uint32_t length)
{
    struct device *device = link->device;
    struct ibv_send_wr *request = &device->inline_request;

    if (length > link->inline_size) {
        if (!in_arena(device, frame))
            return send_as_chain(&link->base, frame, length);
        request = &device->arena_request;
    }
    if (link->batch_left == 0 && (link->failed || !verbs_open_batch(link)))
        return -EAGAIN;
    if (--link->batch_left == 0)
        verbs_close_batch(link, request);
    int error = post_single(link, request, frame, length);
    request->wr_id = WR_SEND;
    request->send_flags &= ~(unsigned)IBV_SEND_SIGNALED;
    return likely(error == 0) ? 0 : fail_post(link, error);
}

/* The post is a tail call. If it fails, the engine adds the frame to a batch, which reports that.
 */
int verbs_send(struct link *base, const void *frame, uint32_t length)
{
    struct verbs_link *link = verbs_link_of(base);
    struct device *device = link->device;

    if (unlikely(link->batch_left <= 1))
        return send_slow(link, frame, length);
    if (length <= link->inline_size) {
        link->batch_left--;
        return post_single(link, &device->inline_request, frame, length);
    }
    if (unlikely(!in_arena(device, frame)))
        return send_slow(link, frame, length);
    link->batch_left--;
    return post_single(link, &device->arena_request, frame, length);
}
