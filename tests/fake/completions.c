/* Completion queues and their channels. */
#include <errno.h>
#include <unistd.h>

#include "tests/fake/model.h"

#define CQS_PER_CHANNEL 2

struct fake_comp_channel {
    struct ibv_comp_channel channel;
    struct fake_signal signal;
    struct fake_cq *cqs[CQS_PER_CHANNEL];
};

static struct fake_comp_channel *channel_of(struct ibv_comp_channel *channel)
{
    return container_of(channel, struct fake_comp_channel, channel);
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
    FAKE_LOCKED;
    struct fake_signal signal;

    if (fake_signal_open(&signal) < 0)
        return NULL;
    struct fake_comp_channel *channel = fake_new(fake_device_of(context), sizeof *channel);

    channel->channel = (struct ibv_comp_channel){.context = context, .fd = signal.fd};
    channel->signal = signal;
    return &channel->channel;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
    FAKE_LOCKED;

    for (int i = 0; i < CQS_PER_CHANNEL; i++)
        REQUIRE(!channel_of(channel)->cqs[i], "a completion channel is in use");
    close(channel->fd);
    fake_delete(fake_device_of(channel->context), channel);
    return 0;
}

static struct fake_cq **place_in_channel(struct ibv_comp_channel *channel, const struct fake_cq *cq)
{
    REQUIRE(channel, "a completion queue without a channel is not modelled");
    for (int i = 0; i < CQS_PER_CHANNEL; i++)
        if (channel_of(channel)->cqs[i] == cq)
            return &channel_of(channel)->cqs[i];
    fake_violation("a channel with so many completion queues is not modelled");
}

/* Real queues are rounded up, but this one holds exactly what was asked for. */
static size_t bytes_for(const struct fake_device *device, int entries)
{
    REQUIRE(entries <= device->settings.max_cqe, "%d entries are past max_cqe", entries);
    return fake_profile_of(device)->cq_entry_bytes * fake_power_of_two((size_t)entries + 1);
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int entries, void *cq_context,
                             struct ibv_comp_channel *channel, int vector)
{
    FAKE_LOCKED;
    struct fake_device *device = fake_device_of(context);

    REQUIRE(vector >= 0 && vector < context->num_comp_vectors, "no vector %d", vector);
    if (!fake_pin(device, bytes_for(device, entries)))
        return NULL;
    struct fake_cq *queue = fake_new(device, sizeof *queue);

    queue->ring = fake_allocate(entries * sizeof *queue->ring);
    queue->locked_bytes = bytes_for(device, entries);
    queue->cq = (struct ibv_cq){
        .context = context, .channel = channel, .cq_context = cq_context, .cqe = entries};
    *place_in_channel(channel, NULL) = queue;
    return &queue->cq;
}

/* The new queue is locked before the old one is released. */
int ibv_resize_cq(struct ibv_cq *cq, int entries)
{
    FAKE_LOCKED;
    struct fake_device *device = fake_device_of(cq->context);
    struct fake_cq *queue = fake_cq_of(cq);

    REQUIRE(entries >= cq->cqe, "shrinking a completion queue is not modelled");
    if (!fake_pin(device, bytes_for(device, entries)))
        return errno;
    struct fake_completion *ring = fake_allocate(entries * sizeof *ring);

    for (unsigned long i = queue->tail; i != queue->head; i++)
        ring[i % entries] = queue->ring[i % cq->cqe];
    fake_unpin(device, queue->locked_bytes);
    fake_free(queue->ring);
    queue->ring = ring;
    queue->locked_bytes = bytes_for(device, entries);
    cq->cqe = entries;
    return 0;
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
    FAKE_LOCKED;
    struct fake_cq *queue = fake_cq_of(cq);

    REQUIRE(!queue->users, "a completion queue is in use");
    REQUIRE(!queue->unacked, "ibv_destroy_cq would wait for acknowledgements");
    for (; queue->unread; queue->unread--)
        fake_signal_lower(&channel_of(cq->channel)->signal);
    *place_in_channel(cq->channel, queue) = NULL;
    fake_unpin(fake_device_of(cq->context), queue->locked_bytes);
    fake_free(queue->ring);
    fake_delete(fake_device_of(cq->context), cq);
    return 0;
}

void fake_complete(struct ibv_cq *cq, const struct fake_completion *completion)
{
    struct fake_cq *queue = fake_cq_of(cq);

    REQUIRE(queue->head - queue->tail < (unsigned)cq->cqe, "the completion queue overran");
    queue->ring[queue->head % cq->cqe] = *completion;
    if (queue->fields)
        queue->ring[queue->head % cq->cqe].ticks = fake_ticks(fake_device_of(cq->context));
    queue->head++;
    if (!queue->armed)
        return;
    queue->armed = false;
    queue->unread++;
    fake_signal_raise(&channel_of(cq->channel)->signal);
}

void fake_disown_completions(struct ibv_cq *cq, const struct fake_qp *pair)
{
    struct fake_device *device = fake_device_of(cq->context);
    struct fake_cq *queue = fake_cq_of(cq);
    unsigned long kept = queue->tail;

    for (unsigned long i = queue->tail; i != queue->head; i++) {
        struct fake_completion entry = queue->ring[i % cq->cqe];

        if (entry.qp == pair && fake_profile_of(device)->purges_cq) {
            device->counts.receives_lost += pair->qp.srq && !entry.sends_done;
            continue;
        }
        if (entry.qp == pair)
            entry.qp = NULL;
        queue->ring[kept++ % cq->cqe] = entry;
    }
    queue->head = kept;
}

/* A send's place in its queue is free only once a completion at or after it has been polled. */
bool fake_take_completion(struct fake_cq *queue, struct fake_completion *completion)
{
    if (queue->tail == queue->head)
        return false;
    *completion = queue->ring[queue->tail++ % queue->cq.cqe];
    if (completion->qp && completion->sends_done)
        completion->qp->polled = completion->sends_done;
    return true;
}

int fake_poll_cq(struct ibv_cq *cq, int max, struct ibv_wc *completions)
{
    FAKE_LOCKED;
    struct fake_completion entry;
    int count = 0;

    fake_device_of(cq->context)->counts.polls++;
    while (count < max && fake_take_completion(fake_cq_of(cq), &entry))
        completions[count++] = entry.wc;
    return count;
}

int fake_arm_cq(struct ibv_cq *cq, int solicited_only)
{
    FAKE_LOCKED;

    REQUIRE(!solicited_only, "solicited events are not modelled");
    fake_cq_of(cq)->armed = true;
    return 0;
}

int ibv_get_cq_event(struct ibv_comp_channel *base, struct ibv_cq **cq, void **cq_context)
{
    FAKE_LOCKED;
    struct fake_comp_channel *channel = channel_of(base);

    fake_require_nonblocking(base->fd);
    for (int i = 0; i < CQS_PER_CHANNEL; i++) {
        struct fake_cq *queue = channel->cqs[i];

        if (!queue || !queue->unread)
            continue;
        queue->unread--;
        queue->unacked++;
        fake_signal_lower(&channel->signal);
        *cq = &queue->cq;
        *cq_context = queue->cq.cq_context;
        return 0;
    }
    errno = EAGAIN;
    return -1;
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned count)
{
    FAKE_LOCKED;

    REQUIRE(count <= fake_cq_of(cq)->unacked, "more acknowledgements than completion events");
    fake_cq_of(cq)->unacked -= count;
}
