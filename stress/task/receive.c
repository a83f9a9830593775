/* Checks and counts what arrives at a task. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/base/clock.h"
#include "stress/task/payload.h"
#include "stress/task/rdma.h"

#define COLD __attribute__((cold, noinline))

struct batch {
    unsigned requests, acks;
    int64_t sent_ns[BATCH_MESSAGES]; /* of the requests that were answered */
    struct remote *remotes[BATCH_MESSAGES];
};

static uint64_t ordinal(const struct task *task, uint64_t sequence)
{
    return sequence - first_sequence(&task->plan) + 1;
}

static void recount_lost(struct task *task, const struct remote *remote, uint64_t lost_before)
{
    uint64_t lost = sequence_lost(&remote->sequences);
    task_count(task, COUNT_LOST, lost - lost_before);
    if (lost > lost_before)
        task_describe_fault(task, remote,
                            "%" PRIu64 " missing among the first %" PRIu64 " messages", lost,
                            remote->sequences.next - first_sequence(&task->plan));
}

/* Returns whether the message is new. */
COLD static bool take_out_of_order(struct task *task, struct remote *remote, uint64_t sequence)
{
    uint64_t lost = sequence_lost(&remote->sequences);
    enum arrival arrival = sequence_record(&remote->sequences, sequence);
    recount_lost(task, remote, lost);
    if (arrival != ARRIVAL_NEW) {
        task_count(task, arrival == ARRIVAL_LATE ? COUNT_REORDERED : COUNT_DUPLICATED, 1);
        task_describe_fault(task, remote, "message %" PRIu64 " came %s", ordinal(task, sequence),
                            arrival == ARRIVAL_LATE ? "after a later one" : "again");
    }
    return arrival != ARRIVAL_DUPLICATE;
}

COLD static void take_without_header(struct task *task, struct remote *remote,
                                     const uint8_t *message, size_t length)
{
    uint64_t lost = sequence_lost(&remote->sequences);
    uint32_t next_sequence;
    if (!length && task->plan.rdma_size && !task->plan.rdma_fence)
        return; /* an empty message only carries a READ */
    enum marker marker = task->plan.stock
                             ? MARKER_NONE
                             : marker_read(message, length, task->plan.run_id, &next_sequence);
    if (marker == MARKER_NONE) {
        remote->sequences.unreadable++;
        task_count(task, COUNT_CORRUPT, 1);
        task_describe_fault(task, remote, "a message of %zu bytes has a bogus header", length);
    } else if (marker > remote->marker_received) {
        if (remote->marker_received == MARKER_NONE)
            task_note_hello(task, remote);
        remote->marker_received = marker;
        sequence_expect(&remote->sequences, sequence_widen(&remote->sequences, next_sequence));
    } else {
        task_count(task, marker == remote->marker_received ? COUNT_DUPLICATED : COUNT_REORDERED, 1);
        return;
    }
    recount_lost(task, remote, lost);
    if (marker != MARKER_NONE)
        task_note_marker(task, remote);
}

COLD static void count_bad_body(struct task *task, struct remote *remote, uint64_t sequence,
                                const uint8_t *message, size_t length, size_t agreed)
{
    task_count(task, COUNT_CORRUPT, 1);
    if (length != agreed) {
        task_describe_fault(task, remote, "message %" PRIu64 " has %zu bytes, not %zu",
                            ordinal(task, sequence), length, agreed);
        return;
    }
    size_t header = remote->receive_template.size, first = 0;
    size_t wrong =
        task->stock_payload
            ? bytes_damage(message + header, task->stock_payload, length - header, &first)
            : seeded_payload_damage(message + header, length - header,
                                    seed_mix(remote->receive_key, sequence), &first);
    task_describe_fault(task, remote,
                        "message %" PRIu64 " has a corrupted payload at offset %zu; %zu out of %zu "
                        "bytes corrupted",
                        ordinal(task, sequence), first, wrong, length - header);
}

COLD static void count_unexpected(struct task *task, struct remote *remote, struct header header)
{
    task_count(task, COUNT_CORRUPT, 1);
    task_describe_fault(task, remote, "%s for slot %u, which is not in use",
                        header.op == OP_ACK ? "an ack" : "a request", header.slot);
}

INLINE void match_slot(struct task *task, struct batch *batch, struct remote *remote,
                       struct header header, const uint8_t *message, bool extended)
{
    uint32_t depth = (uint32_t)task->plan.depth;
    if (header.slot >= depth || (header.op == OP_ACK ? !remote->open : remote->owed == depth)) {
        count_unexpected(task, remote, header);
        return;
    }
    if (extended && remote->rdma)
        rdma_take(task, remote, header, message);
    if (header.op == OP_ACK) {
        remote->open--;
        remote->answers++;
        batch->remotes[batch->acks] = remote;
        batch->sent_ns[batch->acks++] = remote->sent_ns[header.slot];
    } else {
        uint32_t at = remote->owed_first + remote->owed++;
        remote->owed_slots[at < depth ? at : at - depth] = header.slot;
        batch->requests++;
    }
    remote_queue_push(&task->ready, remote);
}

static bool payload_is_intact(const struct task *task, const struct remote *remote,
                              const uint8_t *payload, size_t length, uint64_t sequence)
{
    if (task->stock_payload)
        return memcmp(payload, task->stock_payload, length) == 0;
    return seeded_payload_matches(payload, length, seed_mix(remote->receive_key, sequence));
}

/* With --async, the stock tool repeats a message that its kernel may have dropped. */
COLD static bool is_stock_retry(const struct task *task, const struct remote *remote,
                                const uint8_t *message, uint64_t sequence)
{
    return task->plan.stock && message[HEADER_RETRY] && sequence < remote->sequences.next;
}

INLINE void take(struct task *task, struct batch *batch, struct remote *remote,
                 const uint8_t *message, size_t length, bool extended)
{
    struct header header;
    if (!header_read(&header, &remote->receive_template, message, length)) {
        take_without_header(task, remote, message, length);
        return;
    }
    uint64_t sequence = sequence_widen(&remote->sequences, header.sequence);
    if (sequence == remote->sequences.next)
        remote->sequences.next++;
    else if (is_stock_retry(task, remote, message, sequence) ||
             !take_out_of_order(task, remote, sequence))
        return;

    size_t agreed = header.op == OP_ACK ? task->plan.ack_size : task->plan.request_size;
    size_t skip = remote->receive_template.size;
    if (length != agreed || (task->plan.verify && !payload_is_intact(task, remote, message + skip,
                                                                     length - skip, sequence)))
        count_bad_body(task, remote, sequence, message, length, agreed);
    match_slot(task, batch, remote, header, message, extended);
}

static void note_fastest(const struct task *task, const struct batch *batch)
{
    for (unsigned i = 0; i < batch->acks; i++) {
        int64_t ns = task->now_ns - batch->sent_ns[i], *fastest_ns = &batch->remotes[i]->fastest_ns;
        if (!*fastest_ns || ns < *fastest_ns)
            *fastest_ns = ns;
    }
}

/* The clock is read once a batch: before requests are sent, and after acks are received. So a round
 * trip can look longer than it was, but never shorter. */
static void record(struct task *task, const struct batch *batch)
{
    struct histogram *rtt = &task->args.stats->rtt;
    uint64_t outlier_us = task->args.setup->outlier_us, sum_before = rtt->sum;
    for (unsigned i = 0, end = 0; i < batch->acks; i = end) {
        uint64_t ns = (uint64_t)(task->now_ns - batch->sent_ns[i]);
        end++;
        while (!outlier_us && end < batch->acks && batch->sent_ns[end] == batch->sent_ns[i])
            end++;
        histogram_add_many(rtt, ns, end - i);
        if (outlier_us && ns / NS_PER_US > outlier_us)
            fprintf(stderr, "Found RTT = 0x%" PRIx64 "\n", ns / NS_PER_US);
    }
    if (task->plan.rate)
        note_fastest(task, batch);
    task_count(task, COUNT_RTT_NS, rtt->sum - sum_before);
    task_count(task, COUNT_ACKS_RECEIVED, batch->acks);
    task_count(task, COUNT_REQUESTS_RECEIVED, batch->requests);
}

INLINE unsigned receive(struct task *task, unsigned most, bool extended)
{
    struct batch batch;
    struct remote *remote = NULL;
    batch.requests = batch.acks = 0;
    unsigned count;
    for (count = 0; count < most && !(extended && task->broken); count++) {
        struct urds_addr from;
        const void *message;
        ssize_t length = urds_recv_borrow(task->endpoint, &from, &message);
        if (length < 0) {
            if (length != -EAGAIN)
                task_abort(task, "receive");
            break;
        }
        if (!remote || !address_equal(&remote->spec.addr, &from))
            remote = remote_find(&task->remotes, &from);
        if (!remote)
            task_count(task, COUNT_STRAYS, 1);
        else if (!remote->dropped)
            take(task, &batch, remote, message, (size_t)length, extended);
    }
    if (count == most)
        urds_recv_release(task->endpoint);
    task->now_ns = clock_now_ns();
    record(task, &batch);
    return count;
}

unsigned task_receive(struct task *task, unsigned most)
{
    return task->extended ? receive(task, most, true) : receive(task, most, false);
}
