/* Receiving: the completion queue, and the buffers of the shared receive queue. */
#include <errno.h>
#include <string.h>

#include "rds/verbs/internal.h"

#define REPOST_BATCH_MAX 16U
#define WAKEUP_ACK_BATCH 64U /* each acknowledgement takes a mutex in libibverbs */

ALWAYS_INLINE void spend(struct device *device, uint32_t buffer)
{
    struct ibv_recv_wr *request = &device->buffers[buffer].request;

    request->next = device->spent;
    device->spent = request;
    device->spent_count++;
}

static int post_spent(struct device *device)
{
    struct ibv_recv_wr *chain = device->spent, *refused;

    device->spent = NULL;
    device->spent_count = 0;
    return ibv_post_srq_recv(device->srq, chain, &refused);
}

static NOINLINE void repost(struct device *device)
{
    int error = post_spent(device);

    if (unlikely(error))
        verbs_fail_device(device, "posting receive buffers", error);
}

int verbs_prepare_receiving(struct device *device)
{
    const struct verbs *verbs = device->verbs;
    uint32_t count = verbs->config.receive_frames;

    /* Buffers that wait for their batch come out of the reserve, which no credit stands for. */
    uint32_t reserve = count - verbs->base.credit_pool;
    device->repost_batch = min_u32(max_u32(reserve / 4, 1), REPOST_BATCH_MAX);
    for (uint32_t i = 0; i < count; i++) {
        struct receive_buffer *buffer = &device->buffers[i];
        buffer->piece = (struct ibv_sge){(uintptr_t)(device->memory + (size_t)i * FRAME_MAX),
                                         FRAME_MAX, device->memory_region->lkey};
        buffer->request = (struct ibv_recv_wr){.wr_id = i, .sg_list = &buffer->piece, .num_sge = 1};
        spend(device, i);
    }
    return -post_spent(device);
}

/* Anything but a good frame. link is NULL if the queue pair is gone. */
static NOINLINE void complete_other(struct device *device, struct verbs_link *link,
                                    const struct ibv_wc *completion)
{
    uint64_t id = completion->wr_id;

    if (!(id & WR_SEND))
        spend(device, (uint32_t)id);
    if (!link)
        return;
    if (id & WR_TRANSFER)
        verbs_complete_transfer(link, completion);
    if (id & WR_MARKER)
        link->markers_pending--;
    else if (completion->status != IBV_WC_SUCCESS)
        verbs_fail_completion(link, completion);
    else if (id & WR_SEND)
        verbs_retire(link, (uint16_t)id, (uint16_t)(id >> WR_SLOTS_SHIFT));
    else
        verbs_fail(link, URDS_REASON_PROTOCOL, "a frame of %u bytes is shorter than a header",
                   completion->byte_len);
}

ALWAYS_INLINE bool is_frame(const struct verbs_link *link, const struct ibv_wc *completion)
{
    return link && !(completion->wr_id & WR_SEND) && completion->status == IBV_WC_SUCCESS &&
           completion->byte_len >= FRAME_MIN;
}

ALWAYS_INLINE struct frame frame_of(const struct device *device, struct verbs_link *link,
                                    const struct ibv_wc *completion)
{
    return (struct frame){.data = device->memory + completion->wr_id * FRAME_MAX,
                          .link = &link->base,
                          .length = completion->byte_len,
                          .tag = (uint32_t)completion->wr_id};
}

/* Returns whether the completion was a frame, and then fills it in. */
static bool complete(struct device *device, const struct ibv_wc *completion, struct frame *frame)
{
    struct verbs_link *link = verbs_find_link(device, completion->qp_num);

    if (!is_frame(link, completion)) {
        complete_other(device, link, completion);
        return false;
    }
    *frame = frame_of(device, link, completion);
    return true;
}

ALWAYS_INLINE int poll_cq(struct device *device, unsigned max, struct ibv_wc *completions)
{
    int count = ibv_poll_cq(device->cq, (int)max, completions);

    if (unlikely(count < 0))
        verbs_fail_device(device, "polling the completion queue", EIO);
    return count;
}

static NOINLINE unsigned poll_backlog(struct device *device, struct frame *frames, unsigned max)
{
    unsigned count = min_u32(max, device->backlog_end - device->backlog_next);

    for (unsigned i = 0; i < count; i++) {
        frames[i] = device->backlog[device->backlog_next++];
        spend(device, frames[i].tag);
    }
    if (device->backlog_next == device->backlog_end)
        device->backlog_next = device->backlog_end = 0;
    return count;
}

/* Takes the completions from this one to the end, and polls on while that yields no frame. */
static NOINLINE unsigned complete_rest(struct device *device, const struct ibv_wc *completion,
                                       int count, struct frame *frames, unsigned max)
{
    struct frame *frame = frames + (completion - device->completions);

    while (count > 0) {
        for (; completion < device->completions + count; completion++)
            if (complete(device, completion, frame))
                spend(device, frame++->tag);
        if (frame != frames)
            break;
        /* The caller may sleep now, so buffers of failed receives cannot wait for another poll. */
        if (device->spent_count >= device->repost_batch)
            repost(device);
        completion = device->completions;
        count = (unsigned)count == max ? poll_cq(device, max, device->completions) : 0;
    }
    return (unsigned)(frame - frames);
}

/* A buffer counts as spent once it is handed out, because only a later poll reposts it. */
ALWAYS_INLINE unsigned poll_completions(struct device *device, struct frame *frames, unsigned max)
{
    int count = poll_cq(device, max, device->completions);
    const struct ibv_wc *completion = device->completions;
    struct frame *frame = frames;

    if (count <= 0)
        return 0;
    for (int left = count; left; left--, completion++) {
        struct verbs_link *link = verbs_find_link(device, completion->qp_num);

        if (unlikely(!is_frame(link, completion)))
            return complete_rest(device, completion, count, frames, max);
        *frame++ = frame_of(device, link, completion);
        spend(device, (uint32_t)completion->wr_id);
    }
    return (unsigned)count;
}

static NOINLINE unsigned poll_device(struct device *device, struct frame *frames, unsigned max)
{
    if (device->spent_count >= device->repost_batch)
        repost(device);
    if (device->backlog_end)
        return poll_backlog(device, frames, max);
    return poll_completions(device, frames, min_u32(max, COMPLETION_BATCH));
}

/* The device that is served first goes last the next time. */
static NOINLINE unsigned poll_each_device(struct verbs *verbs, struct frame *frames, unsigned max)
{
    struct device *first = verbs->devices, *last = NULL;
    unsigned count = 0;

    for (struct device *device = first; device; device = device->next) {
        count += poll_device(device, frames + count, max - count);
        last = device;
    }
    if (count && last != first) {
        verbs->devices = first->next;
        first->next = NULL;
        last->next = first;
    }
    return count;
}

unsigned verbs_poll(struct transport *transport, struct frame *frames, unsigned max)
{
    struct device *device = verbs_of(transport)->sole;

    if (unlikely(!device))
        return poll_each_device(verbs_of(transport), frames, max);
    if (unlikely(device->spent_count >= device->repost_batch || device->backlog_end ||
                 max > COMPLETION_BATCH))
        return poll_device(device, frames, max);
    return poll_completions(device, frames, max);
}

/* Keeps the frames of the backlog that are not from this link, and moves them to its start. */
static void sift_backlog(struct device *device, const struct link *unwanted)
{
    uint32_t kept = 0;

    for (uint32_t i = device->backlog_next; i < device->backlog_end; i++) {
        if (device->backlog[i].link == unwanted)
            spend(device, device->backlog[i].tag);
        else
            device->backlog[kept++] = device->backlog[i];
    }
    device->backlog_next = 0;
    device->backlog_end = kept;
}

/* Nothing is reposted meanwhile, so this ends, and the backlog needs one entry for each buffer. */
void verbs_drain(struct device *device)
{
    struct ibv_wc *completions = device->completions;
    int count;

    if (device->backlog_next)
        sift_backlog(device, NULL);
    do {
        count = poll_cq(device, COMPLETION_BATCH, completions);
        for (int i = 0; i < count; i++)
            if (complete(device, &completions[i], &device->backlog[device->backlog_end]))
                device->backlog_end++;
    } while (count == COMPLETION_BATCH);
}

void verbs_forget_frames(struct verbs_link *link)
{
    sift_backlog(link->device, &link->base);
}

/* A device stays marked as armed while its wake-up is unread, since its descriptor is then ready.
 */
void verbs_arm(struct transport *transport)
{
    for (struct device *device = verbs_of(transport)->devices; device; device = device->next) {
        if (device->armed)
            continue;
        int error = ibv_req_notify_cq(device->cq, 0);
        if (error)
            verbs_fail_device(device, "arming the completion queue", error);
        device->armed = true;
    }
}

void verbs_take_wakeups(struct watch *watch, uint32_t epoll_events)
{
    struct device *device = container_of(watch, struct device, wakeup_watch);
    struct ibv_cq *cq;
    void *unused;

    (void)epoll_events;
    if (ibv_get_cq_event(device->wakeups, &cq, &unused) != 0) {
        if (errno != EAGAIN && errno != EINTR) {
            verbs_fail_device(device, "reading the completion channel", errno);
            host_unwatch(device->verbs->config.host, watch);
        }
        return;
    }
    device->armed = false;
    if (++device->unacked_wakeups == WAKEUP_ACK_BATCH) {
        ibv_ack_cq_events(cq, WAKEUP_ACK_BATCH);
        device->unacked_wakeups = 0;
    }
}

/* The frame's link may be closed by now, so its device is found by where the data lies. */
void verbs_pin(struct transport *transport, const struct frame *frame)
{
    struct verbs *verbs = verbs_of(transport);
    struct device *device = verbs->devices;

    while ((uintptr_t)frame->data - (uintptr_t)device->memory >= device->memory_size)
        device = device->next;
    struct ibv_recv_wr **place = &device->spent;
    while (*place != &device->buffers[frame->tag].request)
        place = &(*place)->next;
    *place = (*place)->next;
    device->spent_count--;
    verbs->lender = device;
    verbs->lent_buffer = frame->tag;
}

void verbs_unpin(struct transport *transport)
{
    struct verbs *verbs = verbs_of(transport);
    struct device *device = verbs->lender;

    verbs->lender = NULL;
    if (device->context)
        spend(device, verbs->lent_buffer);
    else
        verbs_free_device(device);
}
