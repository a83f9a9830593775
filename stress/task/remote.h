/* What a task keeps for each remote task, and the table and queues that find one in constant
 * time. */
#pragma once

#include "stress/plan/address.h"
#include "stress/task/message.h"
#include "stress/task/sequence.h"
#include "stress/task/task.h"

/* Sequence numbers start just below 2^32, so that every run tests the wrap. The stock tool starts
 * at 0. */
static inline uint64_t first_sequence(const struct plan *plan)
{
    return (UINT64_C(1) << 32) - (plan->stock ? 0 : 100);
}

struct remote {
    struct remote_spec spec;
    uint8_t queued;   /* one bit for each queue that holds it */
    bool may_request; /* it gets requests; when probing, only while it has the turn */
    bool dropped;     /* its peer has failed, and nothing more is sent to it or expected of it */
    bool down;
    enum marker marker_sent, marker_received;

    uint64_t next_sequence;
    /* How many requests await an ack, and the slot for the next one. */
    uint32_t open, next_slot;
    int64_t *sent_ns; /* when each slot's request was sent */
    uint32_t owed, owed_first;
    uint16_t *owed_slots; /* a ring of the requests that await our ack */

    struct sequence_tracker sequences;
    uint64_t send_key, receive_key;
    struct header_template send_template, receive_template;

    /* The acks received, and the measure of progress at the last check for a stall. */
    uint64_t answers, last_progress;
    bool was_ending; /* whether that measure was the one for a draining run */
    int64_t waiting_since_ns;
    int64_t dialled_ns; /* when it was greeted from here, or 0 */
    uint64_t breaks;
    int64_t fastest_ns; /* with --rate: the shortest round trip of a request, or 0 */

    struct rdma_slot *rdma;   /* by slot; NULL without -D */
    uint32_t notices_awaited; /* notices that have yet to come */
    uint32_t owed_begun;      /* how many of the owed acks have begun their unfenced READ */
};

struct remote_table {
    struct remote *all;
    size_t count;
    struct remote **index; /* a hash table by address, at most half full */
    size_t mask;
};

/* A first-in, first-out queue. It holds each remote task at most once, so it cannot overflow. */
struct remote_queue {
    struct remote **ring;
    size_t mask, first, end;
    uint8_t bit;
};

/* These return false if memory runs out. What they allocate is freed when the process exits. */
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

/* Returns NULL for an address that has no part in the run. */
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
