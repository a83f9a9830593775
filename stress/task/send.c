/* Sends what a task owes: first acks, then requests, then markers. */
#include <errno.h>
#include <sys/param.h>

#include "common/base/clock.h"
#include "stress/task/internal.h"
#include "stress/task/payload.h"

#define TIMING_INTERVAL_NS (100 * NS_PER_US)
#define MAX_CATCH_UP_NS (50 * NS_PER_MS)

__attribute__((cold, noinline)) static void note_send_error(struct task *task,
                                                            struct remote *remote, int error)
{
    if (error == -EAGAIN)
        remote_queue_push(&task->blocked, remote);
    else if (error != -EINPROGRESS)
        task_abort(task, "send");
}

static inline bool accepted(struct task *task, struct remote *remote, int result)
{
    if (result < 0)
        note_send_error(task, remote, result);
    return result >= 0;
}

INLINE bool send_plain(struct task *task, struct remote *remote, uint8_t op, uint32_t slot,
                       bool more)
{
    size_t length = op == OP_ACK ? task->plan.ack_size : task->plan.request_size;
    size_t skip = remote->send_template.size;
    void *room;
    if (!accepted(task, remote,
                  urds_send_reserve(task->endpoint, &remote->spec.addr, length, &room)))
        return false;
    uint8_t *message = room;
    header_write(message, &remote->send_template,
                 (struct header){(uint32_t)remote->next_sequence, (uint16_t)slot, op});
    if (task->plan.verify)
        seeded_payload_fill(message + skip, length - skip,
                            seed_mix(remote->send_key, remote->next_sequence));
    else if (length > skip)
        memset(message + skip, 0, length - skip); /* so that no stale memory is sent */
    if (!accepted(task, remote, urds_send_commit(task->endpoint, length, more ? URDS_MORE : 0)))
        return false;
    remote->next_sequence++;
    return true;
}

INLINE bool send_message(struct task *task, struct remote *remote, uint8_t op, uint32_t slot,
                         bool more, bool extended)
{
    if (!extended)
        return send_plain(task, remote, op, slot, more);
    struct header header = {(uint32_t)remote->next_sequence, (uint16_t)slot, op};
    bool sent = accepted(task, remote, extended_send(task, remote, header, more ? URDS_MORE : 0));
    remote->next_sequence += sent;
    return sent;
}

static uint32_t slot_after(const struct task *task, uint32_t slot)
{
    return slot + 1 == task->plan.depth ? 0 : slot + 1;
}

/* These two return how many were sent. */
INLINE uint32_t send_acks(struct task *task, struct remote *remote, uint32_t count, bool more,
                          bool extended)
{
    uint32_t sent = 0;
    for (; sent < count; sent++) {
        if (!send_message(task, remote, OP_ACK, remote->owed_slots[remote->owed_first],
                          more || sent + 1 < count, extended))
            break;
        remote->owed_first = slot_after(task, remote->owed_first);
        remote->owed--;
    }
    task_count(task, COUNT_ACKS_SENT, sent);
    return sent;
}

INLINE uint32_t send_requests(struct task *task, struct remote *remote, uint32_t count,
                              bool extended)
{
    bool timed = count && task->now_ns >= task->time_sends_ns;
    int64_t start_ns = timed ? clock_now_ns() : 0;
    uint32_t sent = 0;
    for (; sent < count; sent++) {
        if (!send_message(task, remote, OP_REQUEST, remote->next_slot, sent + 1 < count, extended))
            break;
        remote->sent_ns[remote->next_slot] = task->now_ns;
        remote->next_slot = slot_after(task, remote->next_slot);
        remote->open++;
    }
    task_count(task, COUNT_REQUESTS_SENT, sent);
    if (timed && sent) {
        task_count(task, COUNT_SEND_NS, (uint64_t)(clock_now_ns() - start_ns));
        task_count(task, COUNT_SENDS_TIMED, sent);
        task->time_sends_ns = task->now_ns + TIMING_INTERVAL_NS;
    }
    return sent;
}

/* When a remote task stops its requests, this task stops its own. So a run can drain even while the
 * control connection is down. */
static bool is_stopping(const struct task *task, const struct remote *remote)
{
    return task->phase >= PHASE_DRAIN || remote->marker_received >= MARKER_LAST_REQUEST;
}

static uint32_t requests_wanted(const struct task *task, const struct remote *remote)
{
    if (!remote->may_request || !task_is_requesting(task) || is_stopping(task, remote))
        return 0;
    return (uint32_t)MIN(task->plan.depth, task->request_limit - remote->answers) - remote->open;
}

static enum marker marker_due(const struct task *task, const struct remote *remote)
{
    if (task->plan.stock)
        return MARKER_NONE;
    switch (remote->marker_sent) {
    case MARKER_NONE:
        return MARKER_HELLO;
    case MARKER_HELLO:
        return is_stopping(task, remote) ? MARKER_LAST_REQUEST : MARKER_NONE;
    case MARKER_LAST_REQUEST:
        return remote->marker_received >= MARKER_LAST_REQUEST && !remote->owed &&
                       !remote->notices_awaited
                   ? MARKER_LAST_ACK
                   : MARKER_NONE;
    default:
        return MARKER_NONE;
    }
}

static void send_markers(struct task *task, struct remote *remote)
{
    uint8_t message[MARKER_SIZE];
    for (enum marker marker; (marker = marker_due(task, remote)) != MARKER_NONE;) {
        marker_write(message, marker, task->plan.run_id, (uint32_t)remote->next_sequence);
        if (!accepted(task, remote,
                      urds_send(task->endpoint, &remote->spec.addr, message, sizeof(message), 0)))
            return;
        remote->marker_sent = marker;
        task_note_marker(task, remote);
    }
}

/* Sends at most a batch, so that no remote task starves the others. Returns how many messages. */
INLINE uint32_t serve(struct task *task, struct remote *remote, bool extended)
{
    if (extended && task_stock_run_is_over(task))
        return 0;
    uint32_t wanted = requests_wanted(task, remote);
    if (wanted && task->plan.rate) {
        remote_queue_push(&task->paced, remote);
        wanted = 0;
    }
    /* Some acks may always be waiting for a notice, so requests must not wait until all acks are
     * out. */
    uint32_t acks = MIN(remote->owed, task->batch);
    uint32_t requests = MIN(wanted, task->batch - (extended ? 0 : acks));
    uint32_t sent = send_acks(task, remote, acks, requests > 0, extended);
    if (sent == acks || (extended && !(remote->queued & task->blocked.bit)))
        sent += send_requests(task, remote, requests, extended);
    if (sent < acks + requests)
        return sent;
    if (remote->owed || wanted > requests)
        remote_queue_push(&task->ready, remote);
    send_markers(task, remote);
    return sent;
}

void task_mark_all_ready(struct task *task)
{
    for (size_t i = 0; i < task->remotes.count; i++)
        remote_queue_push(&task->ready, &task->remotes.all[i]);
}

void task_start_pacing(struct task *task)
{
    if (!task->plan.rate)
        return;
    /* The tasks of a side take turns, so together they keep to the rate from the first second. */
    double spacing_ns = (double)NS_PER_S / (double)task->plan.rate;
    task->interval_ns = spacing_ns * (double)task->plan.tasks;
    task->paced_count = 0;
    task->paced_from_ns = task->now_ns + (int64_t)(spacing_ns * task->args.index);
}

int64_t task_next_paced_ns(const struct task *task)
{
    if (!remote_queue_length(&task->paced))
        return INT64_MAX;
    return task->paced_from_ns + (int64_t)(task->paced_count * task->interval_ns);
}

static void send_paced(struct task *task)
{
    /* Time lost in an outage is not made up for by a burst. */
    if (task_next_paced_ns(task) < task->now_ns - MAX_CATCH_UP_NS) {
        task->paced_from_ns = task->now_ns - MAX_CATCH_UP_NS;
        task->paced_count = 0;
    }
    for (unsigned i = 0; i < task->batch && task_next_paced_ns(task) <= task->now_ns; i++) {
        struct remote *remote = remote_queue_pop(&task->paced);
        if (!requests_wanted(task, remote) || !send_requests(task, remote, 1, task->extended))
            continue;
        task->paced_count++;
        if (requests_wanted(task, remote))
            remote_queue_push(&task->paced, remote);
    }
}

void task_send(struct task *task)
{
    for (uint32_t sent = 0; sent < task->batch && remote_queue_length(&task->ready);) {
        struct remote *remote = remote_queue_pop(&task->ready);
        sent += task->extended ? serve(task, remote, true) : serve(task, remote, false);
    }
    if (remote_queue_length(&task->paced))
        send_paced(task);
}
