/* The parts of a datagram endpoint.
 *
 *   endpoint.c    opening, and the loop over its descriptors and timers
 *   peer.c        the probing side: states, held probes and round trips
 *   answer.c      the answering side, and membership of groups
 *   udp.c         sockets
 *   ud_cm.c       rdma_cm: listening, finding a peer's queue pair, and joining groups
 *   ud_device.c   devices, and which queue pair serves what
 *   ud_queue.c    one queue pair's sends and receives */
#pragma once

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include <urcu/list.h>

#include "common/base/clock.h"
#include "common/datagram/sessions.h"
#include "common/datagram/tally.h"

#define NEVER_NS INT64_MAX
#define MAX_MEMBERSHIPS 16U
#define HOP_LIMIT 64

#define OWNER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* A descriptor in the endpoint's epoll set. take handles one thing, and may close the source. It
 * is called again and again, until it calls source_drained. */
struct source {
    void (*take)(struct datagram_endpoint *endpoint, struct source *source);
    int fd;
    struct cds_list_head ready;
};

/* The context of an rdma_cm id. The event is a copy, and the handler may destroy the id. */
struct cm_user {
    void (*handle)(struct datagram_endpoint *endpoint, struct cm_user *user,
                   const struct rdma_cm_event *event);
    struct rdma_cm_id *id;
};

struct udp_socket;
struct ud_queue;
struct ud_address;

/* A datagram that has come. Its bytes are in the endpoint's buffer. */
struct arrival {
    size_t length;
    int64_t arrived_ns, taken_ns;
    enum datagram_clock clock;
    uint8_t ttl; /* over UDP, on a socket that probes; or 0 */

    struct udp_socket *socket; /* or NULL */
    struct urds_addr from, to;
    unsigned interface;

    struct ud_queue *queue; /* or NULL */
    struct ibv_wc completion;
    struct ibv_grh grh;
};

struct datagram_peer {
    struct datagram_endpoint *endpoint;
    struct datagram_route route;
    struct datagram_status status;
    void *context;
    uint32_t slot;
    uint64_t session;
    bool is_group;
    struct tally tally;
    uint64_t member_epoch;
    int64_t asked_ns;            /* when anything was last sent or held */
    int64_t unanswered_since_ns; /* or 0 */
    int64_t refused_ns;          /* when its host last said that it has no responder */
    int64_t due_ns;
    struct cds_list_head timed, changed;

    uint64_t first_held;
    uint32_t held_count, held_size;

    struct udp_socket *socket;

    struct ud_queue *queue;
    struct ud_address *address; /* NULL until it is resolved */
    uint32_t remote_qp, remote_key;
    uint16_t flow_label;
    struct cm_user resolver; /* it has an id during an attempt, and while it is in its group */
    unsigned attempts;       /* since the last answer */
    int64_t next_attempt_ns;
};

struct membership {
    enum datagram_member_state state; /* MEMBER_UNKNOWN while the entry is free */
    uint64_t session;                 /* the group's */
    int64_t began_ns, expiry_ns;
    struct number_window window;
    uint64_t received;

    unsigned interface;
    struct udp_socket *socket;

    struct ud_queue *queue;
    struct cm_user joiner;
    union ibv_gid gid;
    uint16_t lid;
};

struct datagram_endpoint {
    struct datagram_settings settings;
    int epoll_fd;
    struct cds_list_head ready; /* of sources */
    unsigned takes_since_poll;
    int64_t awake_ns; /* when the thread could have woken, had it had a CPU; or 0 */
    bool has_event;
    struct datagram_event event;

    struct datagram_peer **peers; /* by slot; NULL where it is free */
    uint32_t slot_count, first_free;
    uint64_t last_session;
    uint32_t last_ticket;
    struct cds_list_head timed, changed; /* of peers */
    int64_t due_ns;

    struct sessions *sessions; /* NULL unless it answers */
    struct membership memberships[MAX_MEMBERSHIPS];

    struct cds_list_head sockets, devices;
    struct rdma_event_channel *channel;
    struct source channel_source;
    struct cm_user listener;
    int64_t listen_ns; /* when to try again */

    unsigned char buffer[DATAGRAM_MAX_BYTES];
};

/* ---- endpoint.c ---- */

int source_add(struct datagram_endpoint *endpoint, struct source *source);
void source_remove(struct datagram_endpoint *endpoint, struct source *source);
void source_drained(struct source *source);
void endpoint_wake_at(struct datagram_endpoint *endpoint, int64_t due_ns);
void endpoint_receive(struct datagram_endpoint *endpoint, struct arrival *arrival);
/* Writes the sentence, and returns the error, which is a negative errno. */
int explain_error(char detail[DATAGRAM_DETAIL_TEXT], int error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* ---- peer.c ---- */

/* The peer whose slot and session the packet has, or NULL. */
struct datagram_peer *peer_of(const struct datagram_endpoint *endpoint,
                              const struct packet *packet);
void peer_take_answer(struct datagram_peer *peer, const struct packet *answer,
                      const struct arrival *arrival);
/* Probes can now be sent. */
void peer_resolved(struct datagram_peer *peer);
/* Sets a state that is a fault, and drops the probes that are held. */
void peer_fail(struct datagram_peer *peer, enum datagram_state state, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* The same for a DATAGRAM_LOCAL_FAULT. Returns the error. */
int peer_fail_locally(struct datagram_peer *peer, int error, const char *detail);
void peer_set_timer(struct datagram_peer *peer, int64_t due_ns);
void peers_run_timers(struct datagram_endpoint *endpoint, int64_t now_ns);

/* ---- answer.c ---- */

void answer_request(struct datagram_endpoint *endpoint, struct packet *packet,
                    const struct arrival *arrival);
void membership_end(struct datagram_endpoint *endpoint, struct membership *membership);
void memberships_expire(struct datagram_endpoint *endpoint, int64_t now_ns);

/* ---- udp.c. What is sent is in the endpoint's buffer. ---- */

int udp_listen(struct datagram_endpoint *endpoint, char detail[DATAGRAM_DETAIL_TEXT]);
/* Gives the peer a socket, or fails it. */
int udp_attach(struct datagram_peer *peer);
void udp_release(struct datagram_endpoint *endpoint, struct udp_socket *socket);
void udp_close_all(struct datagram_endpoint *endpoint);
int udp_send(struct datagram_peer *peer, size_t length);
bool udp_may_answer(const struct arrival *arrival);
int udp_answer(struct datagram_endpoint *endpoint, const struct arrival *arrival, uint8_t tos);
/* Returns NULL if the join fails. */
struct udp_socket *udp_join(struct datagram_endpoint *endpoint, const struct urds_addr *group,
                            unsigned interface);

/* ---- ud_cm.c ---- */

/* Starts to listen if it should and can, and otherwise sets a time to try again. */
void ud_listen(struct datagram_endpoint *endpoint, int64_t now_ns);
/* Begins an attempt, unless one is under way or the last was too recent. */
void ud_resolve(struct datagram_peer *peer, int64_t now_ns);
void ud_attempt_timed_out(struct datagram_peer *peer, int64_t now_ns);
/* Lets go of the peer's attempt, address and queue pair. */
void ud_detach(struct datagram_peer *peer);
/* Returns whether the join has begun. */
bool ud_join(struct datagram_endpoint *endpoint, struct membership *membership,
             const struct urds_addr *group, const struct urds_addr *local);
void ud_leave(struct datagram_endpoint *endpoint, struct membership *membership);
void ud_close_all(struct datagram_endpoint *endpoint);
