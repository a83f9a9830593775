/* What the files of the shm transport share. */
#pragma once

#include "rds/socket/listener.h"
#include "rds/transport/shm/doorbell.h"
#include "rds/transport/shm/ring.h"
#include "rds/transport/socket_link.h"

#define LINK_MEMORY (2 * (size_t)RING_SPAN) /* the dialler's ring, then the acceptor's */

/* Whoever can write a board can silence its bells, so each user gets a board of their own. */
struct board {
    struct bell_board *shared;
    struct board *next;
    uid_t user;
    int fd;
    uint64_t taken[BELL_WORDS];
    struct shm_link *links[BELLS];
};

struct shm_link {
    struct link link;
    struct ring_writer writer;
    struct ring_reader reader;
    struct cds_list_head active; /* in the transport's list, or empty */
    uint64_t release_at;         /* reading this far makes a release due */
    bool polled;                 /* our own copy of the flag in the ring that we read */
    bool owing;                  /* a release is due at the next poll */
    bool readable;               /* connected, and its ring has held nothing malformed */
    bool must_ring;              /* a reader's barrier cannot reach this process */
    uint32_t streak;             /* frames read since the sleep numbered streak_sleep */
    uint64_t streak_sleep;
    struct shm_link *next_owing;

    struct bell peer_bell;
    struct board *board;
    uint32_t bell_number;
    int socket;
    void *memory;
    struct watch control, wake;
    struct cds_list_head node;
    uint64_t read_at_tick, read_at_sweep, written_at_sweep;
    bool trusted;   /* the peer could signal or trace this process anyway */
    bool read_much; /* since its pages were last dropped */
};

struct shm {
    struct transport transport;
    struct cds_list_head active; /* polled links, and those whose bell rang; next to serve first */
    struct board *boards;
    struct shm_link *owing;
    uint64_t sleeps;
    uint32_t polled_count;
    bool has_barrier;

    struct shm_link *pinned_link; /* NULL if nothing is pinned, or its link has closed */
    uint32_t pinned_tag;
    bool pin_held_back;  /* a release stopped short at the pinned frame */
    void *pinned_memory; /* of the closed link */

    struct cds_list_head links;
    uint64_t next_demotion, next_sweep;
    struct loop *loop;
    struct listener listener;
    struct urds_addr local;
    bool wildcard;
};

static inline struct shm *shm_of(struct transport *transport)
{
    return container_of(transport, struct shm, transport);
}

static inline struct shm_link *shm_link_of(struct link *link)
{
    return container_of(link, struct shm_link, link);
}

/* board.c */
int board_join(struct shm *shm, struct shm_link *link, uid_t user);
void board_leave(struct shm *shm, struct shm_link *link);

/* connect.c */
struct link *shm_dial(struct transport *transport, struct peer *peer, const struct route *route,
                      const struct hello_bytes *hello);
void shm_greet(struct listener *listener, int fd);
void shm_accept(struct link *link, const struct hello_bytes *hello);
void shm_reject(struct link *link, const struct hello_bytes *hello);
void shm_close(struct link *link);

/* send.c */
int shm_send(struct link *link, const void *frame, uint32_t length);
int shm_stage(struct link *link, const void *head, uint32_t head_length, const void *body,
              uint32_t body_length);
void shm_push(struct link *link);

/* receive.c */
bool shm_register_barrier(void);
unsigned shm_poll(struct transport *transport, struct frame *frames, unsigned max);
void shm_arm(struct transport *transport);
void shm_pin(struct transport *transport, const struct frame *frame);
void shm_unpin(struct transport *transport);
/* Makes the next poll look at the link's ring. */
void shm_activate(struct shm *shm, struct shm_link *link);
/* Makes every due release. The engine holds no frame. */
void shm_settle(struct shm *shm);
/* Stops polling the links that have had no frame since the last call. */
void shm_demote_quiet(struct shm *shm);
/* The link is closing. Returns true if a pinned frame has taken over its memory. */
bool shm_stop_receiving(struct shm *shm, struct shm_link *link);
