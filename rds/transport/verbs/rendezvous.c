/* Buffers for large messages, and the READs that fetch them. */
#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

#include "rds/rdma/pages.h"
#include "rds/transport/verbs/internal.h"

/* An adapter commonly has 16 READs under way on a link. Those of this size fill 400 Gb/s at a round
 * trip of 10 us, and shorter messages are better off in frames. */
#define RENDEZVOUS_MIN (32U << 10)
/* With less, some links would get buffers and others not, and seem slower for it. */
#define LOCKED_ROOM_MIN (128U << 20)

struct verbs_buffer {
    struct message_buffer base;
    struct registration registration;
};

static struct verbs_buffer *verbs_buffer_of(const struct message_buffer *buffer)
{
    return container_of(buffer, struct verbs_buffer, base);
}

uint32_t verbs_rendezvous_min(void)
{
    return locked_memory_room() >= LOCKED_ROOM_MIN ? RENDEZVOUS_MIN : 0;
}

/* Half of the limit is left for links and the program's regions, which have no fallback. */
static bool may_lock(size_t size)
{
    struct locked_memory locked = locked_memory_read();

    return locked.limit == LOCKED_UNLIMITED || locked.used + size <= locked.limit / 2;
}

/* Every queue pair of an endpoint honours every key, and most adapters number their keys in order.
 * So a peer that was not told of the buffer must also guess 30 random bits of its address, and each
 * wrong guess costs it a link. The low half is the real one, since adapters need it to be. */
static struct ibv_mr *register_outgoing(struct ibv_pd *pd, struct message_buffer *buffer)
{
    uint32_t secret;

    if (getrandom(&secret, sizeof secret, GRND_NONBLOCK) != sizeof secret)
        return NULL;
    buffer->address = (uint64_t)(secret >> 2) << 32 | (uint32_t)(uintptr_t)buffer->bytes;
    keep_pages_from_children(buffer->bytes, buffer->size);
    return ibv_reg_mr_iova2(pd, buffer->bytes + BUFFER_HEAD, buffer->size - BUFFER_HEAD,
                            buffer->address + BUFFER_HEAD,
                            IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | relaxed_ordering());
}

static bool register_buffer(struct device *device, struct verbs_buffer *buffer, bool outgoing)
{
    struct message_buffer *base = &buffer->base;
    struct ibv_mr *mr = outgoing ? register_outgoing(device->adapter.pd, base)
                                 : register_own_pages(device->adapter.pd, base->bytes, base->size);

    if (!mr)
        return false;
    base->key = mr->rkey;
    buffer->registration.handle = mr;
    cds_list_add(&buffer->registration.node, &device->registrations);
    return true;
}

static void revoke_buffer(struct message_buffer *base)
{
    struct registration *registration = &verbs_buffer_of(base)->registration;

    if (registration->handle)
        verbs_memory_ops.dereg_mr(registration);
}

static void free_buffer(struct message_buffer *base)
{
    revoke_buffer(base);
    pages_unmap(base->bytes, base->size);
    free(verbs_buffer_of(base));
}

static struct message_buffer *allocate_buffer(struct link *base, size_t size, bool outgoing)
{
    struct verbs_link *link = verbs_link_of(base);
    struct verbs_buffer *buffer =
        link->cm.read_depth && may_lock(size) ? calloc(1, sizeof *buffer) : NULL;

    if (!buffer)
        return NULL;

    void *bytes = pages_map(size);

    if (!bytes) {
        free(buffer);
        return NULL;
    }
    buffer->base =
        (struct message_buffer){.ops = &verbs_rendezvous_ops, .bytes = bytes, .size = size};
    if (register_buffer(link->device, buffer, outgoing))
        return &buffer->base;
    free_buffer(&buffer->base);
    return NULL;
}

static bool is_usable(const struct link *base, const struct message_buffer *buffer)
{
    const struct verbs_link *link = container_of(base, struct verbs_link, base);
    const struct ibv_mr *mr = verbs_buffer_of(buffer)->registration.handle;

    return mr && mr->pd == link->device->adapter.pd && link->cm.read_depth;
}

static int read_message(struct link *base, const struct announcement *message,
                        struct message_buffer *into)
{
    struct verbs_link *link = verbs_link_of(base);
    const struct ibv_mr *mr = verbs_buffer_of(into)->registration.handle;
    struct ibv_sge local = {(uintptr_t)into->bytes, message->length, mr->lkey};
    struct ibv_send_wr *refused, request = {
                                     .sg_list = &local,
                                     .num_sge = 1,
                                     .opcode = IBV_WR_RDMA_READ,
                                     .wr.rdma = {message->address, message->key},
                                 };

    if (!link->batch_left && !verbs_open_batch(link))
        return -EAGAIN;
    link->batch_left--;
    verbs_close_batch(link, &request);
    request.wr_id |= WR_FETCH;

    int error = ibv_post_send(link->cm.qp, &request, &refused);

    if (error)
        verbs_fail_call(link, "posting a READ", error);
    return error ? -EAGAIN : 0;
}

const struct rendezvous_ops verbs_rendezvous_ops = {
    .allocate = allocate_buffer,
    .is_usable = is_usable,
    .revoke = revoke_buffer,
    .free = free_buffer,
    .read = read_message,
};
