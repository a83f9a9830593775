/* The state and internal calls of the shm transport. */
#pragma once

#include "rds/socket/listener.h"
#include "rds/transport/rendezvous.h"
#include "rds/transport/shm/doorbell.h"
#include "rds/transport/shm/ring.h"
#include "rds/transport/socket_link.h"

#define LINK_MEMORY (2 * (size_t)RING_SPAN) /* the dialler's ring, then the acceptor's */

/* One doorbell page, and the links that use it. Whoever can write to a page can clear its
 * doorbells, so the peers of each user get a separate page. */
struct doorbell_table {
    struct doorbell_page *shared;
    struct doorbell_table *next;
    uid_t user;
    int fd;
    uint64_t taken[DOORBELL_WORDS];
    struct shm_link *links[DOORBELLS];
};

struct shm_link {
    struct link link;
    struct ring_writer writer;
    struct ring_reader reader;
    struct cds_list_head active; /* in the transport's list, or empty */
    uint64_t release_at;         /* a release is due once we have read this far */
    bool polled;                 /* our own copy of the flag in the ring that we read */
    bool release_due;            /* a release is due at the next poll */
    bool readable;               /* connected, and its ring has held nothing malformed */
    bool must_ring;              /* membarrier is unavailable, so always ring */
    uint32_t streak;             /* frames read since sleep number streak_sleep */
    uint64_t streak_sleep;
    struct shm_link *next_release_due;

    struct doorbell peer_doorbell;
    struct doorbell_table *doorbell_table;
    uint32_t doorbell_number;
    int socket;
    void *memory;
    struct watch control, wake;
    struct cds_list_head node;
    uint64_t read_at_tick, read_at_sweep, written_at_sweep;
    struct heap *own_heap, *peer_heap; /* NULL until there is a large message */
    bool peer_heap_came, same_user;
    bool trusted;   /* the peer could signal or trace this process anyway */
    bool read_much; /* since its pages were last dropped */
};

struct shm {
    struct transport transport;
    /* The links that are polled or whose doorbell has rung, in the order in which they will be
     * read. */
    struct cds_list_head active;
    struct doorbell_table *doorbell_tables;
    struct shm_link *release_due;
    uint64_t sleeps;
    uint32_t polled_count;
    bool has_barrier;

    struct shm_link *pinned_link; /* NULL if nothing is pinned, or its link has closed */
    uint32_t pinned_tag;
    bool pin_held_back;  /* a release had to stop at the pinned frame */
    void *pinned_memory; /* the pinned frame's rings, if its link has closed */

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

/* doorbell_table.c */
int doorbell_allocate(struct shm *shm, struct shm_link *link, uid_t user);
void doorbell_free(struct shm *shm, struct shm_link *link);

/* heap.c */
extern const struct rendezvous_ops shm_rendezvous_ops;
/* Reads the wake-up byte of a trusted peer, and any heap with it. Returns 0 or -errno. */
int heap_take_packet(struct shm_link *link);
/* The link is closing, and its rings are still mapped. Accepts NULL. */
void heap_detach(struct heap *heap);

/* connect.c */
struct link *shm_dial(struct transport *transport, struct peer *peer, const struct route *route,
                      const struct hello_bytes *hello);
void shm_take_request(struct listener *listener, int fd);
void shm_accept(struct link *link, const struct hello_bytes *hello);
void shm_reject(struct link *link, const struct hello_bytes *hello);
void shm_close(struct link *link);

/* send.c */
int shm_send(struct link *link, const void *frame, uint32_t length);
int shm_batch_add(struct link *link, const void *head, uint32_t head_length, const void *body,
                  uint32_t body_length);
void shm_batch_send(struct link *link);

/* receive.c */
bool shm_register_barrier(void);
unsigned shm_poll(struct transport *transport, struct frame *frames, unsigned max);
void shm_arm(struct transport *transport);
void shm_pin(struct transport *transport, const struct frame *frame);
void shm_unpin(struct transport *transport);
/* Makes the next poll look at the link's ring. */
void shm_activate(struct shm *shm, struct shm_link *link);
/* Frees the cells of all frames that have been read. The engine must hold no frame. */
void shm_release_due(struct shm *shm);
/* Stops polling the links that have had no frame since the last call. */
void shm_demote_quiet(struct shm *shm);
/* The link is closing. Returns true if a pinned frame has taken over its memory. */
bool shm_stop_receiving(struct shm *shm, struct shm_link *link);
