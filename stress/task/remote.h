/* What a task keeps for each remote task, and the ways to find one in constant time. */
#pragma once

#include "stress/plan/address.h"
#include "stress/task/message.h"
#include "stress/task/sequence.h"
#include "stress/task/task.h"

/* Every run crosses the 32-bit wrap at once, rather than once in many hours. The stock tool
 * starts at 0. */
static inline uint64_t first_sequence(const struct plan *plan)
{
    return (UINT64_C(1) << 32) - (plan->stock ? 0 : 100);
}

struct remote {
    struct remote_spec spec;
    uint8_t queued;   /* the bits of the queues that hold it */
    bool may_request; /* it is requested, and a probe has not moved on to another */
    bool dropped;     /* its peer has failed, and nothing more is sent to it or expected of it */
    bool down;
    enum marker marker_sent, marker_received;

    uint64_t next_sequence;
    uint32_t open, next_slot; /* our requests that await an ack; the slot of the next */
    int64_t *sent_ns;         /* by slot */
    uint32_t owed, owed_first;
    uint16_t *owed_slots; /* a ring of the requests that await our ack */

    struct sequence_tracker sequences;
    uint64_t send_key, receive_key;
    struct header_template send_template, receive_template;

    uint64_t answers, last_progress; /* acks received; the sign of progress at the last look */
    bool was_ending;                 /* which of the two signs that was */
    int64_t waiting_since_ns;
    int64_t dialled_ns; /* when it was greeted from here, or 0 */
    uint64_t breaks;

    struct rdma_slot *rdma;   /* by slot; NULL without -D */
    uint32_t notices_awaited; /* notices that have yet to come */
    uint32_t owed_begun;      /* the owed acks, from the first, whose unfenced READ has begun */
};

struct remote_table {
    struct remote *all;
    size_t count;
    struct remote **index; /* open addressing, at most half full */
    size_t mask;
};

/* First in, first out. It holds a remote at most once, so it cannot fill. */
struct remote_queue {
    struct remote **ring;
    size_t mask, first, end;
    uint8_t bit;
};

/* These return false when memory runs out. The process's exit frees them. */
bool remote_table_init(struct remote_table *table, const struct task_setup *setup,
                       const struct urds_addr *local);
bool remote_queue_init(struct remote_queue *queue, const struct remote_table *table, uint8_t bit);

static inline struct remote **remote_bucket(const struct remote_table *table,
                                            const struct urds_addr *addr)
{
    uint64_t halves[2];
    memcpy(halves, &addr->ip, sizeof(halves));
    uint64_t host = be64toh(halves[0] ^ halves[1]);
    size_t at = ((host << 16) + addr->port) * UINT64_C(0x9e3779b97f4a7c15) >> 40;
    while (table->index[at & table->mask] &&
           !address_equal(&table->index[at & table->mask]->spec.addr, addr))
        at++;
    return &table->index[at & table->mask];
}

/* NULL for a stranger. */
static inline struct remote *remote_find(const struct remote_table *table,
                                         const struct urds_addr *addr)
{
    return *remote_bucket(table, addr);
}

static inline bool remote_is_drained(const struct remote *remote)
{
    return remote->marker_sent == MARKER_LAST_ACK && remote->marker_received == MARKER_LAST_ACK;
}

static inline size_t remote_queue_length(const struct remote_queue *queue)
{
    return queue->end - queue->first;
}

static inline void remote_queue_push(struct remote_queue *queue, struct remote *remote)
{
    if (remote->queued & queue->bit)
        return;
    remote->queued |= queue->bit;
    queue->ring[queue->end++ & queue->mask] = remote;
}

/* The queue must not be empty. */
static inline struct remote *remote_queue_pop(struct remote_queue *queue)
{
    struct remote *remote = queue->ring[queue->first++ & queue->mask];
    remote->queued &= (uint8_t)~queue->bit;
    return remote;
}
