/* Receiving: the completion queue, and the buffers of the shared receive queue. */
#include <errno.h>
#include <string.h>

#include "rds/transport/verbs/internal.h"

#define REPOST_BATCH_MAX 16U
#define WAKEUP_ACK_BATCH 64U /* each acknowledgement takes a mutex in libibverbs */

ALWAYS_INLINE struct receive_buffer *buffer_of(const struct ibv_wc *completion)
{
    return (struct receive_buffer *)completion->wr_id; // NOLINT(performance-no-int-to-ptr)
}

ALWAYS_INLINE void spend(struct device *device, struct receive_buffer *buffer)
{
    buffer->request.next = device->spent;
    device->spent = &buffer->request;
    device->spent_count++;
}

static int post_spent(struct device *device)
{
    struct ibv_recv_wr *chain = device->spent, *refused;

    device->spent = NULL;
    device->spent_count = 0;
    return ibv_post_srq_recv(device->srq, chain, &refused);
}

ALWAYS_INLINE void note_backlog(struct verbs *verbs)
{
    verbs->base.may_overcommit = false;
    verbs->calm_frames = 0;
}

/* A backlog is over once the whole receive queue has gone round without a full poll. */
static void note_calm(struct verbs *verbs, uint32_t frames)
{
    verbs->calm_frames += frames;
    if (verbs->calm_frames >= verbs->config.receive_frames)
        verbs->base.may_overcommit = verbs_shows_backlog(&verbs->config);
}

static NOINLINE void repost(struct device *device)
{
    if (!device->verbs->base.may_overcommit)
        note_calm(device->verbs, device->spent_count);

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
    device->chores_at = device->repost_batch;
    for (uint32_t i = 0; i < count; i++) {
        struct receive_buffer *buffer = &device->buffers[i];
        buffer->piece = (struct ibv_sge){(uintptr_t)(device->memory + i * device->buffer_size),
                                         verbs->config.frame_size, device->memory_region->lkey};
        buffer->request = (struct ibv_recv_wr){
            .wr_id = (uintptr_t)buffer, .sg_list = &buffer->piece, .num_sge = 1};
        buffer->index = i;
        spend(device, buffer);
    }
    return -post_spent(device);
}

/* Anything but a good frame. link is NULL if the queue pair is gone. */
static NOINLINE void complete_other(struct device *device, struct verbs_link *link,
                                    const struct ibv_wc *completion)
{
    uint64_t id = completion->wr_id;

    if (!(id & WR_SEND))
        spend(device, buffer_of(completion));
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

ALWAYS_INLINE struct frame frame_of(struct verbs_link *link, const struct ibv_wc *completion)
{
    const struct receive_buffer *buffer = buffer_of(completion);

    return (struct frame){
        .data = (const uint8_t *)buffer->piece.addr, // NOLINT(performance-no-int-to-ptr)
        .link = &link->base,
        .length = completion->byte_len,
        .tag = buffer->index};
}

/* Returns whether the completion was a frame, and then fills it in. */
static bool complete(struct device *device, const struct ibv_wc *completion, struct frame *frame)
{
    struct verbs_link *link = verbs_find_link(device, completion->qp_num);

    if (!is_frame(link, completion)) {
        complete_other(device, link, completion);
        return false;
    }
    *frame = frame_of(link, completion);
    return true;
}

ALWAYS_INLINE int check_poll(struct device *device, int count)
{
    if (unlikely(count < 0))
        verbs_fail_device(device, "polling the completion queue", EIO);
    return count;
}

static int poll_cq(struct device *device, unsigned max)
{
    return check_poll(device, ibv_poll_cq(device->cq, (int)max, device->completions));
}

static NOINLINE unsigned poll_backlog(struct device *device, struct frame *frames, unsigned max)
{
    unsigned count = min_u32(max, device->backlog_end - device->backlog_next);

    for (unsigned i = 0; i < count; i++) {
        frames[i] = device->backlog[device->backlog_next++];
        spend(device, &device->buffers[frames[i].tag]);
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
                spend(device, &device->buffers[frame++->tag]);
        if (frame != frames)
            break;
        /* The caller may sleep now, so buffers of failed receives cannot wait for another poll. */
        if (device->spent_count >= device->repost_batch)
            repost(device);
        completion = device->completions;
        count = (unsigned)count == max ? poll_cq(device, max) : 0;
    }
    return (unsigned)(frame - frames);
}

/* Takes the completion if it is a frame. Its buffer counts as spent once it is handed out, because
 * only a later poll reposts it. */
ALWAYS_INLINE bool take_frame(struct device *device, const struct ibv_wc *completion,
                              struct frame *frame)
{
    struct verbs_link *link = verbs_find_link(device, completion->qp_num);
    struct receive_buffer *buffer = buffer_of(completion);

    if (unlikely(!is_frame(link, completion)))
        return false;
    *frame = frame_of(link, completion);
    spend(device, buffer);
    return true;
}

static NOINLINE unsigned take_completions(struct device *device, int count, struct frame *frames,
                                          unsigned max)
{
    const struct ibv_wc *completion = device->completions;
    struct frame *frame = frames;

    check_poll(device, count);
    if (count == COMPLETION_BATCH)
        note_backlog(device->verbs);
    for (int left = count; left > 0; left--, completion++)
        if (!take_frame(device, completion, frame++))
            return complete_rest(device, completion, count, frames, max);
    return (unsigned)(frame - frames);
}

/* A lone frame is what a round trip waits for, so it skips the loop. */
ALWAYS_INLINE unsigned poll_completions(struct device *device, struct frame *frames, unsigned max)
{
    int count = ibv_poll_cq(device->cq, (int)max, device->completions);

    if (count == 1 && take_frame(device, device->completions, frames))
        return 1;
    if (count == 0)
        return 0;
    return take_completions(device, count, frames, max);
}

static NOINLINE unsigned poll_device(struct device *device, struct frame *frames, unsigned max)
{
    if (device->spent_count >= device->repost_batch)
        repost(device);
    if (device->backlog_end)
        return poll_backlog(device, frames, max);
    device->chores_at = device->repost_batch;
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
    if (unlikely(device->spent_count >= device->chores_at || max != COMPLETION_BATCH))
        return poll_device(device, frames, max);
    return poll_completions(device, frames, COMPLETION_BATCH);
}

/* Keeps the frames of the backlog that are not from this link, and moves them to its start. */
static void sift_backlog(struct device *device, const struct link *unwanted)
{
    uint32_t kept = 0;

    for (uint32_t i = device->backlog_next; i < device->backlog_end; i++) {
        if (device->backlog[i].link == unwanted)
            spend(device, &device->buffers[device->backlog[i].tag]);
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

    device->chores_at = 0;
    if (device->backlog_next)
        sift_backlog(device, NULL);
    do {
        count = poll_cq(device, COMPLETION_BATCH);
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
            loop_remove(device->verbs->config.loop, watch);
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
        spend(device, &device->buffers[verbs->lent_buffer]);
    else
        verbs_free_device(device);
}
