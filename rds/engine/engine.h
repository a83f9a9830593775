/* The reliability engine. Each endpoint has one, and it is the same for every transport.
 *
 * It is a state machine with no thread, descriptor or clock of its own. Its driver passes the time
 * in, so a test can run it on virtual time.
 *
 * Each file calls only the files before it in this list:
 *
 *   wire.c, blocks.c       frame and hello formats; pooled memory for queues
 *   short.c                which payloads are copied without a call
 *   schedule.c             marking a peer as failed, or as having something to send
 *   region.c               registered memory and its keys
 *   announce.c             large messages that the peer is to fetch
 *   fetch_buffers.c        the memory into which we fetch them
 *   send_queue.c           messages that wait to be sent or acknowledged
 *   receive_queue.c        messages that wait for the program, and reassembly
 *   credits.c              flow control
 *   fetch.c                fetching announced messages, and the frames that wait behind them
 *   request.c, copy.c      READs, WRITEs and notices; their emulation with frames
 *   transmit.c             turning all of the above into frames
 *   report.c, events.c     statistics and events
 *   peers.c                the table of peers
 *   session.c              what happens when a link comes up or ends
 *   receive_slow.c         every frame that is not one whole new message
 *   receive.c              polling, and handing messages to the program
 *   failed_links.c         closing the links that have failed
 *   dial_timeout.c         when to abandon a dial
 *   dial.c                 the handshake
 *   send.c, submit.c       accepting the program's messages and requests
 *   timers.c               the periodic sweep
 *   engine.c               the calls that the driver makes */
#pragma once

#include "rds/base/event_queue.h"
#include "rds/base/undelivered.h"
#include "rds/engine/peer.h"

#define POLL_BATCH 32
#define MAX_TRANSPORTS 3
#define ASSEMBLY_LIMIT (256U << 20) /* the usual engine_config.assembly_limit */
#define FETCH_BUDGET (16U << 20)    /* the usual engine_config.fetch_budget */
#define ANNOUNCE_LIMIT (1U << 30)   /* the usual engine_config.announce_limit */
#define SWEEP_INTERVAL (50 * MILLISECOND)
#define SLOW_SENDER_TIME (50 * MILLISECOND)

struct publisher;

struct engine_driver {
    /* Picks the transport for a dial. Fails through explain(). */
    int (*route)(struct engine *engine, const struct urds_addr *to, struct transport **transport);
    /* Asks the driver to call engine_run soon. */
    void (*attention)(struct engine *engine);
    /* Sets engine->now. The engine calls it before it starts the timers of a new peer or link. */
    void (*read_clock)(struct engine *engine);
};

struct engine_config {
    const struct engine_driver *driver;
    struct urds_addr local;
    bool answer_only;
    uint8_t tos;
    uint32_t pack_limit;     /* the longest message that may share a frame, or 0 if none may */
    bool packs_cheap_frames; /* the limit also applies where the transport's frames are cheap */
    uint32_t send_buffer, receive_buffer, max_message, max_peers;
    /* Bytes for reassembling messages of several frames, over all peers. At least max_message. */
    size_t assembly_budget;
    /* The higher limit that applies while slow senders hold part of the budget. */
    size_t assembly_limit;
    /* A fetch may begin while fewer bytes than this are being fetched, over all peers. Slow senders
     * raise this to assembly_limit too. */
    size_t fetch_budget;
    size_t announce_limit; /* bytes of blocks that peers can reach; the rest goes in frames */
    uint64_t keepalive, give_up, idle_close; /* nanoseconds; idle_close may be 0 */
    uint64_t first_id, seed;
    void *arena;
    size_t arena_size;
};

/* Messages that were copied out of the transport's buffers before the program asked for them. */
struct receive_queue {
    struct chain chain;
    struct chain_cursor oldest;
    struct received_message *newest;
    uint64_t count;
    size_t fetched_bytes; /* held by its fetched messages, which lie outside the chain */
    /* The record that was removed last, if it still has such a message. */
    const struct received_message *lent;
};

struct fetch_buffers {
    struct message_buffer *spares[BLOCK_CLASSES];
    size_t spare_bytes;
    bool used; /* since the last trim */
};

struct engine {
    /* ---- Used for every message ---- */
    struct peer *recent_peer; /* the peer that was last sent to, or &no_recent_peer */
    struct peer **buckets;
    uint64_t hash_factor;
    uint8_t hash_shift;
    /* Set if the next receive has work to do before it takes a frame: the receive queue has
     * messages, a frame is pinned, fetches are due, or received_cookie must be cleared. */
    bool receive_needs_slow_path;
    bool saw_frames;  /* since the last sweep */
    bool drained;     /* the last poll returned no frame */
    bool fetches_due; /* see fetches_run_soon */
    uint64_t last_id;
    struct frame *next_frame, *frames_end;
    /* The frame that the program has borrowed. It points into `frames`, until the next poll pins
     * it. */
    const struct frame *borrowed_frame;
    struct peer *reserved_peer;
    /* That peer's `sent` at the time of the reservation. Any further message to it ends the
     * reservation. */
    uint64_t reserved_after;
    size_t reserved_length;
    struct cds_list_head due;
    struct transport *polled[MAX_TRANSPORTS]; /* the transports that have links */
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
    uint32_t slow_assemblies;
    /* Peers whose deferred frames may be able to move on, and those whose next fetch awaits its
     * turn. */
    struct cds_list_head fetches_ready, fetches_waiting;
    size_t fetching_bytes;
    uint32_t slow_fetches; /* peers */
    struct fetch_buffers fetch_buffers;
    bool writable, closing;

    /* now is monotonic, and now + wall_offset is the time since 1970. */
    uint64_t now, wall_offset;
    uint64_t next_timer, swept_at, swept_id, trim_at;
    uint64_t path_returned_at, next_path_test; /* see dial_timeout.h */
    uint64_t random;

    struct cds_list_head regions, notices, spare_requests;
    void *regions_by_key; /* a tsearch tree */
    uint64_t open_requests;
    /* The cookie of the last message received. The fast path never clears it, so
     * receive_needs_slow_path is set whenever this is not 0. */
    uint64_t received_cookie;

    struct event_queue events;
    struct undelivered undelivered;

    /* These leave out the traffic of current peers, which is counted in each struct peer. */
    uint64_t counters[URDS_COUNTERS];
    struct publisher *publisher;
    bool messages_published;
};

int engine_init(struct engine *engine, const struct engine_config *config, uint64_t now);
void engine_add_transport(struct engine *engine, struct transport *transport);
/* Closes the remaining links without a goodbye. The driver must then destroy the transports. */
void engine_destroy(struct engine *engine);

/* Processes the frames that have arrived and returns them all to their transports, so that the
 * transports' handlers may run. */
void engine_settle(struct engine *engine, uint64_t now);
/* Closes failed links, runs the timers that are due and sends whatever is waiting. Call
 * engine_settle first. */
void engine_run(struct engine *engine);
/* Returns the time at which engine_run is next needed if no frame arrives. */
uint64_t engine_deadline(struct engine *engine);
/* Arms the transports before a sleep. The caller must then poll once more, and sleep only if
 * engine->drained is set. */
void engine_arm(struct engine *engine);

static inline void engine_wake_at(struct engine *engine, uint64_t time)
{
    engine->next_timer = min_u64(engine->next_timer, time);
}

/* Returns true if the time has come. Otherwise it schedules a sweep for that time. */
static inline bool engine_is_due(struct engine *engine, uint64_t time)
{
    if (engine->now >= time)
        return true;
    engine_wake_at(engine, time);
    return false;
}

/* This is SplitMix64. It is seeded, so that a simulation can be repeated. */
static inline uint64_t engine_random(struct engine *engine)
{
    uint64_t value = engine->random += 0x9e3779b97f4a7c15ULL;

    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9ULL;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebULL;
    return value ^ (value >> 31);
}
