/* Receiving: polling the completion queue, and reposting receive buffers. */
#include <errno.h>
#include <sys/epoll.h>

#include "rds/transport/verbs/internal.h"

#define CQ_EVENT_ACK_BATCH 64U /* each acknowledgement takes a mutex in libibverbs */

/* ---- Reposting ---- */

ALWAYS_INLINE struct receive_buffer *buffer_of(const struct ibv_wc *completion)
{
    return (struct receive_buffer *)completion->wr_id; // NOLINT(performance-no-int-to-ptr)
}

static struct receive_buffer *buffer_of_request(struct ibv_recv_wr *request)
{
    return container_of(request, struct receive_buffer, request);
}

/* Only a later poll reposts the buffer, so this may be called as its frame is handed out. */
ALWAYS_INLINE void repost_later(struct device *device, struct receive_buffer *buffer)
{
    buffer->request.next = device->to_repost;
    device->to_repost = &buffer->request;
    device->repost_count++;
}

/* A queue pair in the error state would flush each buffer again, for ever. */
static NOINLINE void repost_to_links(struct ibv_recv_wr *chain)
{
    for (struct ibv_recv_wr *request = chain, *refused; request; request = chain) {
        struct verbs_link *link = buffer_of_request(request)->pool->link;

        chain = request->next;
        request->next = NULL;

        int error = link->failed ? 0 : ibv_post_recv(link->cm.qp, request, &refused);

        if (error)
            verbs_fail_call(link, "posting a receive", error);
    }
}

/* A full poll means that frames arrive faster than we take them, so the engine must stop granting
 * more credits than there are buffers. */
ALWAYS_INLINE void stop_overcommitting(struct verbs *verbs)
{
    verbs->base.may_overcommit = false;
    verbs->frames_since_full_poll = 0;
}

/* It may start again once the whole receive queue has been used once without a full poll. */
static void count_towards_overcommitting(struct verbs *verbs, uint32_t frames)
{
    verbs->frames_since_full_poll += frames;
    if (verbs->frames_since_full_poll >= verbs->config.receive_frames)
        verbs->base.may_overcommit = verbs_can_overcommit(&verbs->config);
}

static NOINLINE void repost(struct device *device)
{
    struct ibv_recv_wr *chain = device->to_repost, *refused;

    if (!device->verbs->base.may_overcommit)
        count_towards_overcommitting(device->verbs, device->repost_count);
    device->to_repost = NULL;
    device->repost_count = 0;
    if (unlikely(!device->srq)) {
        repost_to_links(chain);
        return;
    }

    int error = ibv_post_srq_recv(device->srq, chain, &refused);

    if (unlikely(error))
        verbs_fail_device(device, "posting receive buffers", error);
}

/* ---- Completions ---- */

static COLD void fail_short_frame(struct verbs_link *link, uint32_t length)
{
    struct cause cause;

    explain_cause(&cause, -EPROTO, URDS_REASON_PROTOCOL,
                  "a frame of %u bytes is shorter than a header", length);
    verbs_fail(link, &cause);
}

/* Handles any completion but that of a good frame. link is NULL if it has been closed. */
static NOINLINE void complete_other(struct device *device, struct verbs_link *link,
                                    const struct ibv_wc *completion)
{
    uint64_t id = completion->wr_id;

    if (!(id & WR_SEND))
        repost_later(device, buffer_of(completion));
    if (!link)
        return;
    if (id & WR_TRANSFER)
        verbs_complete_transfer(link, completion);
    if (id & WR_SEND && id & WR_FETCH && completion->status == IBV_WC_SUCCESS)
        fetch_ended(&link->base);
    if (completion->status != IBV_WC_SUCCESS)
        verbs_fail_completion(link, completion);
    else if (id & WR_SEND)
        verbs_free_sends(link, (uint16_t)id, (uint16_t)(id >> WR_SLOTS_SHIFT));
    else
        fail_short_frame(link, completion->byte_len);
}

ALWAYS_INLINE bool is_frame(const struct verbs_link *link, const struct ibv_wc *completion)
{
    return link && !(completion->wr_id & WR_SEND) && completion->status == IBV_WC_SUCCESS &&
           completion->byte_len >= FRAME_MIN;
}

ALWAYS_INLINE void hand_out(struct device *device, struct receive_buffer *buffer,
                            struct verbs_link *link, uint32_t length, struct frame *frame)
{
    frame->data = (const uint8_t *)buffer->sge.addr; // NOLINT(performance-no-int-to-ptr)
    frame->link = &link->base;
    frame->length = length;
    repost_later(device, buffer);
}

/* If the completion is that of a good frame, hands the frame out. Otherwise it does nothing. */
ALWAYS_INLINE bool take_frame(struct device *device, const struct ibv_wc *completion,
                              struct frame *frame)
{
    struct verbs_link *link = verbs_find_link(device, completion->qp_num);

    if (unlikely(!is_frame(link, completion)))
        return false;
    hand_out(device, buffer_of(completion), link, completion->byte_len, frame);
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

/* Handles the polled completions from this one on. If there was no frame among them all and the
 * queue may hold more, it polls again, because returning 0 must mean that no frame is waiting. */
static NOINLINE unsigned complete_rest(struct device *device, const struct ibv_wc *completion,
                                       int count, struct frame *frames, unsigned max)
{
    struct frame *frame = frames + (completion - device->completions);

    while (count > 0) {
        for (; completion < device->completions + count; completion++) {
            if (take_frame(device, completion, frame))
                frame++;
            else
                complete_other(device, verbs_find_link(device, completion->qp_num), completion);
        }
        if (frame != frames)
            break;
        /* The caller may sleep now, so buffers of failed receives cannot wait for another poll. */
        if (device->repost_count >= device->repost_batch)
            repost(device);
        completion = device->completions;
        count = (unsigned)count == max ? poll_cq(device, max) : 0;
    }
    return (unsigned)(frame - frames);
}

static NOINLINE unsigned take_completions(struct device *device, int count, struct frame *frames,
                                          unsigned max)
{
    const struct ibv_wc *completion = device->completions;
    struct frame *frame = frames;

    check_poll(device, count);
    if (count == COMPLETION_BATCH)
        stop_overcommitting(device->verbs);
    for (int left = count; left > 0; left--, completion++)
        if (!take_frame(device, completion, frame++))
            return complete_rest(device, completion, count, frames, max);
    return (unsigned)(frame - frames);
}

/* A single frame is what a round trip waits for, so it skips the loop. */
ALWAYS_INLINE unsigned poll_completions(struct device *device, struct frame *frames, unsigned max)
{
    int count = ibv_poll_cq(device->cq, (int)max, device->completions);

    if (count == 1 && take_frame(device, device->completions, frames))
        return 1;
    if (count == 0)
        return 0;
    return take_completions(device, count, frames, max);
}

/* ---- The backlog ---- */

static void add_to_backlog(struct device *device, struct receive_buffer *buffer)
{
    if (!device->backlog)
        device->backlog_end = &device->backlog;
    buffer->request.next = NULL;
    *device->backlog_end = &buffer->request;
    device->backlog_end = &buffer->request.next;
}

static NOINLINE unsigned poll_backlog(struct device *device, struct frame *frames, unsigned max)
{
    unsigned count = 0;

    while (count < max && device->backlog) {
        struct receive_buffer *buffer = buffer_of_request(device->backlog);

        device->backlog = buffer->request.next;
        hand_out(device, buffer, buffer->link, buffer->length, &frames[count++]);
    }
    return count;
}

static void drain_one(struct device *device, const struct ibv_wc *completion)
{
    struct verbs_link *link = verbs_find_link(device, completion->qp_num);
    struct receive_buffer *buffer = buffer_of(completion);

    if (!is_frame(link, completion)) {
        complete_other(device, link, completion);
        return;
    }
    buffer->link = link;
    buffer->length = completion->byte_len;
    add_to_backlog(device, buffer);
}

/* Nothing is posted meanwhile, so the loop ends however fast peers send. */
void verbs_drain(struct device *device)
{
    int count;

    device->slow_poll_at = 0;
    do {
        count = poll_cq(device, COMPLETION_BATCH);
        for (int i = 0; i < count; i++)
            drain_one(device, &device->completions[i]);
    } while (count == COMPLETION_BATCH);
}

static void cancel_repost(struct device *device, struct ibv_recv_wr **place)
{
    *place = (*place)->next;
    device->repost_count--;
}

void verbs_forget_frames(struct verbs_link *link)
{
    struct device *device = link->device;
    struct ibv_recv_wr *rest = device->backlog;

    device->backlog = NULL;
    while (rest) {
        struct receive_buffer *buffer = buffer_of_request(rest);

        rest = rest->next;
        if (buffer->link == link)
            repost_later(device, buffer);
        else
            add_to_backlog(device, buffer);
    }
    for (struct ibv_recv_wr **place = &device->to_repost; *place;) {
        if (buffer_of_request(*place)->pool == link->pool)
            cancel_repost(device, place);
        else
            place = &(*place)->next;
    }
}

/* ---- The transport's operations ---- */

static NOINLINE unsigned poll_device(struct device *device, struct frame *frames, unsigned max)
{
    if (device->repost_count >= device->repost_batch)
        repost(device);
    if (device->backlog)
        return poll_backlog(device, frames, max);
    device->slow_poll_at = device->repost_batch;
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
    struct device *device = verbs_of(transport)->only_device;

    if (unlikely(!device))
        return poll_each_device(verbs_of(transport), frames, max);
    if (unlikely(device->repost_count >= device->slow_poll_at || max != COMPLETION_BATCH))
        return poll_device(device, frames, max);
    return poll_completions(device, frames, COMPLETION_BATCH);
}

static void read_cq_event(struct device *device)
{
    struct ibv_cq *cq;
    void *unused;

    device->has_cq_event = false;
    if (ibv_get_cq_event(device->comp_channel, &cq, &unused) != 0) {
        if (errno != EAGAIN && errno != EINTR) {
            verbs_fail_device(device, "reading the completion channel", errno);
            loop_remove(device->verbs->config.loop, &device->comp_watch);
        }
        return;
    }
    device->armed = false;
    if (++device->unacked_cq_events == CQ_EVENT_ACK_BATCH) {
        ibv_ack_cq_events(cq, CQ_EVENT_ACK_BATCH);
        device->unacked_cq_events = 0;
    }
}

/* A device counts as armed until its event is read, since its descriptor is ready until then. */
void verbs_arm(struct transport *transport)
{
    for (struct device *device = verbs_of(transport)->devices; device; device = device->next) {
        if (device->has_cq_event)
            read_cq_event(device);
        if (device->armed)
            continue;

        int error = ibv_req_notify_cq(device->cq, 0);

        if (error)
            verbs_fail_device(device, "arming the completion queue", error);
        device->armed = true;
    }
}

/* Reading the event takes a system call, which would delay the message that woke us and its answer.
 * So it is left for the next arming, unless another sleep comes first. */
void verbs_take_cq_event(struct watch *watch, uint32_t epoll_events)
{
    struct device *device = container_of(watch, struct device, comp_watch);

    if (device->has_cq_event || epoll_events != EPOLLIN)
        read_cq_event(device);
    else
        device->has_cq_event = true;
}

/* The frame came from the last poll, so its buffer is in the repost list. */
void verbs_pin(struct transport *transport, const struct frame *frame)
{
    struct device *device = verbs_link_of(frame->link)->device;
    struct ibv_recv_wr **place = &device->to_repost;

    while ((*place)->sg_list->addr != (uintptr_t)frame->data)
        place = &(*place)->next;
    verbs_of(transport)->pinned = buffer_of_request(*place);
    cancel_repost(device, place);
}

void verbs_unpin(struct transport *transport)
{
    struct receive_buffer *buffer = verbs_of(transport)->pinned;

    verbs_of(transport)->pinned = NULL;
    if (buffer->pool->device)
        repost_later(buffer->pool->device, buffer);
    else
        verbs_free_pool(buffer->pool);
}
