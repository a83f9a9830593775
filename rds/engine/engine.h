/* The reliability engine: one per endpoint, the same for every transport.
 *
 * It is a state machine with no thread, descriptor or clock of its own. Its driver passes the time
 * in, so a test can run it on virtual time. */
#pragma once

#include "rds/base/event_queue.h"
#include "rds/base/undelivered.h"
#include "rds/engine/peer.h"

#define POLL_BATCH 32
#define MAX_TRANSPORTS 3
#define SWEEP_INTERVAL (50 * MILLISECOND)

struct publisher;

struct engine_driver {
    /* Picks the transport for a dial, or fails through explain(). */
    int (*route)(struct engine *engine, const struct urds_addr *to, struct transport **transport);
    /* Asks for engine_run soon. */
    void (*attention)(struct engine *engine);
    /* Sets engine->now, before the timers of a new peer or link start from it. */
    void (*read_clock)(struct engine *engine);
};

struct engine_config {
    const struct engine_driver *driver;
    struct urds_addr local;
    bool answer_only, pack;
    uint8_t tos;
    uint32_t send_buffer, receive_buffer, max_message, max_peers;
    size_t
        assembly_budget; /* for large messages part-way in, over all peers; max_message or more */
    uint64_t keepalive, give_up, idle_close; /* nanoseconds; idle_close may be 0 */
    uint64_t first_id, seed;
    void *arena;
    size_t arena_size;
};

/* Messages that had to leave the transport's buffers before the program asked for them. */
struct receive_queue {
    struct chain chain;
    struct chain_cursor oldest;
    struct received_message *newest;
    uint64_t count;
};

struct engine {
    /* ---- Used for every message ---- */
    struct peer *recent_peer; /* sent to last; may be NULL */
    struct peer **buckets;
    uint64_t hash_factor;
    uint8_t hash_shift;
    /* Receiving must look at the inbox or end a loan before it takes a frame. */
    bool receive_needs_slow_path;
    bool saw_frames; /* since the last sweep */
    bool drained;    /* the last poll found nothing */
    uint64_t last_id;
    struct frame *next_frame, *frames_end;
    const struct frame *borrowed_frame; /* in frames, until the next poll pins it */
    struct peer *reserved_peer;
    uint64_t reserved_after; /* that peer's count of messages; another one ends the reservation */
    size_t reserved_length;
    struct cds_list_head due;
    struct transport *polled[MAX_TRANSPORTS]; /* those with links */
    unsigned polled_count, poll_turn;
    struct frame frames[POLL_BATCH];

    struct engine_config config;
    struct transport *transports[MAX_TRANSPORTS];
    unsigned transport_count;
    struct block_pool pool;
    struct receive_queue receive_queue;
    struct transport *pinned_transport;
    struct link *pinned_link;
    struct cds_list_head peers, failing, awaiting_reader, awaiting_room;
    uint32_t peer_count, dials;
    size_t assembling_bytes;
    bool writable, closing;

    uint64_t now, wall_offset; /* monotonic; what to add for the time since 1970 */
    uint64_t next_timer, swept_at, swept_id, trim_at;
    uint64_t random;

    struct cds_list_head regions, notices, spare_requests;
    void *regions_by_key; /* a tsearch tree */
    uint64_t open_requests;
    uint64_t received_cookie; /* while it is set, so is detour: the fast path never clears it */

    struct event_queue events;
    struct undelivered undelivered;

    uint64_t counters[URDS_COUNTERS]; /* without the traffic of present peers */
    struct publisher *publisher;
    bool messages_published;
};

int engine_init(struct engine *engine, const struct engine_config *config, uint64_t now);
void engine_add_transport(struct engine *engine, struct transport *transport);
/* Closes what links remain, without a goodbye. The transports are the driver's to destroy. */
void engine_destroy(struct engine *engine);

/* Takes in what has arrived and hands every frame back, so that transports' handlers may run. */
void engine_settle(struct engine *engine, uint64_t now);
/* After engine_settle: closes failed links, runs the timers that are due and sends what waits. */
void engine_run(struct engine *engine);
/* When engine_run is next needed if nothing arrives. */
uint64_t engine_deadline(struct engine *engine);
/* Before a sleep. Afterwards poll once more, and sleep only if engine->drained. */
void engine_arm(struct engine *engine);

static inline void engine_wake_at(struct engine *engine, uint64_t time)
{
    engine->next_timer = min_u64(engine->next_timer, time);
}

uint64_t engine_random(struct engine *engine);
