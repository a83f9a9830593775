/* The gateway speaks kernel RDS's protocol on behalf of local endpoints. All of its state belongs
 * to its one thread.
 *
 * - A client is a local endpoint, which reaches the gateway through a relay (rds/relay).
 * - A connection is our state for one kernel address, transport and type of service.
 * - A link is the queue pair or socket that carries a connection. A connection outlives its links.
 * - A flow is one client's traffic to one port of one kernel.
 *
 * Each file calls only the files before it in this list, which is also the order of the
 * declarations below. The transports are reached through struct gw_transport.
 *
 *   wire.c, reader.c   the kernel's header and connect data; reassembling its messages
 *   schedule.c         marking work for the next turn, such as a link that has failed
 *   delivery.c         finding a client and writing to its rings
 *   report.c           events, counters and what rds-info shows
 *   flow.c             queues of outgoing messages
 *   outbound.c         choosing the next frame; acknowledgements and replay
 *   connection.c       dialling, timeouts and closing links
 *   inbound.c          acting on each message from a kernel
 *   tcp.c, rc_*.c      the two transports to kernels
 *   loopback.c         the transport between clients at one address
 *   client.c           adding and removing clients, and reading their outgoing rings
 *   calls.c            answering the clients' calls
 *   gateway.c          opening, closing and the thread
 *
 * regions.c is the exception. It belongs with rc_*.c, but delivery.c calls it to release a
 * use-once region. */
#pragma once

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <urds_gateway.h>

#include "rds/base/cause.h"
#include "rds/base/loop.h"
#include "rds/gateway/reader.h"
#include "rds/rdma/channel.h"
#include "rds/relay/format.h"
#include "rds/socket/listener.h"

/* How soon to try again when a received message has found no room in its client's ring. */
#define GW_STALL_RETRY (5 * MILLISECOND)
/* Once we hold this many bytes of a client's messages, further ones stay in its ring. */
#define GW_CLIENT_HELD_MAX (256U << 20)

struct gw_transfer {
    uint8_t *data; /* in the client's bounce area; NULL once the client has gone */
    uint64_t remote_address;
    uint32_t key, length, posted, completed;
    uint8_t kind; /* enum urds_transfer; NONE again once it has ended */
    uint8_t failures;
    bool silent;
};

struct gw_message {
    struct cds_list_head node;
    struct gw_flow *flow; /* NULL once the client has gone */
    struct gw_header header;
    struct gw_transfer transfer;
    uint64_t id; /* 0 for a message from the gateway itself */
    uint64_t queued_at, stream_end;
    uint32_t request_id;
    uint8_t data[];
};

struct gw_flow {
    struct gw_connection *connection;
    struct gw_client *client; /* NULL for the connection's own flow: pongs and probes */
    struct relay_completions *completions;
    struct cds_list_head of_connection, of_client, turn, waiting;
    /* `queued` counts the messages in `waiting`. `started` counts those that have left it and have
     * not ended. */
    uint64_t queued, started;
    uint16_t port;
    uint16_t marker_port;
    /* Set once every further pong must answer one of this flow's pings. See send_marker_ping in
     * flow.c. */
    bool marker_answered;
    enum urds_reason reported;
};

struct gw_link {
    struct gw_connection *connection;
    bool open;                  /* frames may be sent */
    uint64_t shutdown_deadline; /* 0 unless gw_link_shut_down has been called */
    struct cause failure, shutdown_cause;
};

struct gw_transport {
    enum urds_transport id;
    bool is_stream;
    /* Listens, unless it does already. Fails through explain(). The loopback has neither call. */
    int (*listen)(struct urds_gateway *gateway);
    void (*stop_listening)(struct urds_gateway *gateway);
    /* Attaches a new link to the connection, unless memory is short. The link may have failed
     * already. */
    void (*dial)(struct gw_connection *connection);
    /* Receives and sends what it can. Returns when it must run again, or NEVER. */
    uint64_t (*progress)(struct gw_link *link);
    void (*describe)(const struct gw_link *link, struct urds_path *path);
    void (*close)(struct gw_link *link);
};

extern const struct gw_transport gw_rc, gw_tcp, gw_loopback;

struct gw_route {
    struct urds_addr local, remote; /* the ports are 0 */
    const struct gw_transport *transport;
    uint8_t tos;
};

struct gw_connection {
    struct gw_route route; /* first, as it is the key */
    struct urds_gateway *gateway;
    struct cds_list_head all, active;
    struct cds_list_head flows; /* the clients' flows; those that ping come first */
    uint64_t deadline;

    struct gw_link *link;
    /* The kernel's newest socket, which waits until the current link has been read to its end, or
     * -1. */
    int next_socket;
    bool up; /* a message has arrived on the link */
    uint64_t dial_at, dial_ends, backoff, wanted_until, failing_since, down_since, next_socket_at;
    /* When the kernel last acknowledged something, or had nothing left to acknowledge. */
    uint64_t progress_at;
    struct cause cause;
    enum urds_reason reported, outage_reason;
    struct urds_link_info info;
    uint32_t published_slot;

    /* Receiving */
    struct gw_reader reader;
    uint64_t expected, ack;
    bool ack_due;
    uint32_t pings_open;
    uint8_t peer_map[GW_MAP_SIZE];

    /* Sending. A message moves from its flow to `numbered`, and to `unacked` when its last frame is
     * sent. */
    struct gw_flow own;
    struct cds_list_head turns, numbered, unacked;
    struct gw_message *transferring;
    uint64_t next_sequence, stream_position, stream_acked, frame_at;
    uint32_t unrequested; /* frames sent since the last that asked for an acknowledgement */
    bool map_due, sending;
    struct gw_header header; /* of the message or map that is being sent */
    uint32_t offset;
    uint8_t own_map[GW_MAP_SIZE];
};

struct gw_client {
    struct urds_addr local; /* first, as it is the key */
    struct urds_gateway *gateway;
    const struct gw_transport *transport;
    struct cds_list_head all, busy, to_wake, congested, flows, regions;
    struct watch watch;
    struct relay relay;
    struct urds_path path;
    /* The device of the client's address. It is NULL over TCP, and while the device is missing. */
    struct rc_device *device;
    uint64_t give_up, receive_buffer;
    uint64_t held;          /* the bytes of its messages that we hold */
    unsigned pending_wakes; /* enum relay_wake */
    bool throttled;         /* `held` has reached GW_CLIENT_HELD_MAX */
    bool called;            /* its socket is readable */
    struct gw_flow *flow_table[RELAY_FLOWS];
};

struct urds_gateway {
    struct urds_gateway_attr attr;
    bool is_private; /* it serves only the process that it is in */
    bool serves[URDS_TRANSPORT_TCP + 1];
    struct loop loop;
    pthread_t thread;
    atomic_bool asked_to_stop;
    bool stopping;
    uint64_t now, deadline, opened_at;
    unsigned short seed[3];

    void *connection_tree, *client_tree;
    struct cds_list_head connections, active; /* `connections` is in order of last use */
    struct cds_list_head clients, busy, to_wake, congested;
    uint32_t connection_count;

    struct listener client_listener, tcp_listener;
    struct cm_channel channel;
    struct rdma_cm_id *rc_listeners[2]; /* IPv6, IPv4 */
    struct cds_list_head devices;
    uint64_t relisten_at, follow_addresses_at;

    struct publisher *publisher;
    uint64_t counters[URDS_COUNTERS], publish_at;
};

static inline uint32_t gw_random(struct urds_gateway *gateway)
{
    return (uint32_t)nrand48(gateway->seed);
}

static inline bool gw_flow_is_congested(const struct gw_flow *flow)
{
    return flow->client && gw_map_has(flow->connection->peer_map, flow->port);
}

/* ---- schedule.c ---- */

/* Makes the connection run in this turn or the next. */
void gw_connection_schedule(struct gw_connection *connection);
/* Dials soon, even if no client has anything to send, because the kernel is waiting for us. */
void gw_connection_request_dial(struct gw_connection *connection);
/* The transport can now send frames on the link. */
void gw_link_opened(struct gw_link *link);
/* Marks the link as failed. Only the first cause is kept. */
PRINTF_LIKE(3)
void gw_link_fail(struct gw_link *link, enum urds_reason reason, const char *format, ...);
/* Starts an orderly end: the link sends its last acknowledgement, and no new messages. */
void gw_link_shut_down(struct gw_link *link, enum urds_reason reason, const char *detail);
/* Fails the link with the cause that was given to gw_link_shut_down. */
void gw_link_finish_shutdown(struct gw_link *link);
/* Makes the next turn read the client's socket and outgoing ring. */
void gw_client_schedule(struct gw_client *client);
/* At the end of the turn, wakes the endpoint if it is waiting for one of these conditions. */
void gw_client_wake_later(struct gw_client *client, enum relay_wake pending_wakes);

/* ---- delivery.c ---- */

struct gw_client *gw_client_find(struct urds_gateway *gateway, const struct urds_addr *local,
                                 uint16_t port);
/* Returns a random port that no client uses at the address, or 0 if there is none. */
uint16_t gw_free_port(struct urds_gateway *gateway, const struct urds_addr *local);
struct gw_route gw_client_route(const struct gw_client *client, const struct urds_addr *peer);
void gw_client_wake(struct gw_client *client);
/* A change is sent to every kernel that has a link to the client's address. */
void gw_client_set_congested(struct gw_client *client, bool congested);
void gw_client_update_congestion(struct gw_client *client);
/* These two return false if the ring has no room. gw_client_deliver copies the whole message that
 * the connection's reader holds. */
bool gw_client_write(struct gw_client *client, enum relay_ring_id ring, const void *record,
                     size_t size);
bool gw_client_deliver(struct gw_client *client, const struct gw_connection *connection);

/* ---- report.c ---- */

void gw_count(struct gw_flow *flow, enum urds_counter counter);
void gw_report_to_flow(struct gw_flow *flow, struct urds_event *event, const struct cause *cause);
void gw_report_up(struct gw_connection *connection);
void gw_report_down(struct gw_connection *connection, bool was_up);
/* If flow is NULL, the counts of queued messages cover all clients. */
void gw_describe(const struct gw_connection *connection, const struct gw_flow *flow,
                 struct urds_link_info *info);
void gw_publish(struct urds_gateway *gateway);

/* ---- flow.c ---- */

void gw_flow_init(struct gw_flow *flow, struct gw_connection *connection);
/* Returns NULL if out of memory. */
struct gw_flow *gw_flow_open(struct gw_client *client, struct gw_connection *connection,
                             uint16_t port, struct relay_completions *completions);
void gw_flow_close(struct gw_flow *flow);
/* Puts the flow in the connection's round robin if it has messages and its port is not congested,
 * and otherwise takes it out. */
void gw_flow_schedule(struct gw_flow *flow);
/* Queues a copy of a client's message. Returns false if out of memory. */
bool gw_flow_post(struct gw_flow *flow, const struct relay_envelope *envelope,
                  const uint8_t *payload);
/* Queues an empty message from the gateway itself, unless too many of those are waiting. */
void gw_post_own(struct gw_connection *connection, struct gw_header header);
/* Returns how many messages were cancelled. */
int gw_flow_cancel(struct gw_flow *flow);
/* Gives up on the flow's messages if they have waited too long. Returns when to check again. */
uint64_t gw_flow_check_timeout(struct gw_flow *flow);
/* Sends the client its notice, if it asked for one and has not had it yet. */
void gw_message_notify(struct gw_message *message, enum urds_status status);
/* Unlinks and frees a message that has started, and tells its client. */
void gw_message_end(struct gw_message *message, enum urds_status status);
/* Ends a message that has started, and reports it as undeliverable. */
void gw_message_drop(struct gw_message *message, const struct cause *cause);

/* ---- outbound.c ---- */

struct gw_fragment {
    uint8_t *data;
    uint32_t length, offset;
    bool last;
};

/* Gives the next frame to send, or returns false if there is none. The fragment has up to
 * GW_FRAGMENT_SIZE bytes, which stay valid until the next call on the connection. Over TCP, the
 * header is sent only with the fragment at offset 0. */
bool gw_next_frame(struct gw_connection *connection, uint8_t header[HEADER_SIZE],
                   struct gw_fragment *fragment);
/* Gives the next fragment of connection->transferring to READ or WRITE. */
bool gw_next_transfer(struct gw_connection *connection, struct gw_fragment *fragment);
/* The oldest posted fragment has completed. For a READ, bytes is the data that it fetched. */
void gw_transfer_advance(struct gw_connection *connection, const uint8_t *bytes, uint32_t length);
void gw_transfer_refused(struct gw_connection *connection);
void gw_acknowledged(struct gw_connection *connection, uint64_t sequence);
/* TCP has acknowledged this many bytes of the stream. */
void gw_stream_acknowledged(struct gw_connection *connection, uint64_t position);
/* The link has ended. Whatever it had not delivered will be sent again on the next one. */
void gw_rewind(struct gw_connection *connection);
/* Whether any message or transfer has started and is not yet acknowledged. */
bool gw_awaits_kernel(const struct gw_connection *connection);

/* ---- connection.c ---- */

struct gw_connection *gw_connection_find(struct urds_gateway *gateway,
                                         const struct gw_route *route);
/* Finds or creates the connection. Returns NULL if there are too many, or if out of memory. */
struct gw_connection *gw_connection_get(struct urds_gateway *gateway, const struct gw_route *route);
void gw_connection_free(struct gw_connection *connection);
/* Returns the time at which it must run again. */
uint64_t gw_connection_run(struct gw_connection *connection);
/* Gives the connection a new link, and closes the link that it had. */
void gw_link_attach(struct gw_connection *connection, struct gw_link *link);
/* The kernel's first message has arrived, which proves that it has accepted the link. */
void gw_link_established(struct gw_connection *connection);
void gw_link_close_failed(struct gw_connection *connection);
/* Fails through explain() if this host's own kernel RDS uses the transport. */
int gw_check_local_kernel(const struct gw_transport *transport);
/* Starts to listen on the transport, unless it does so already. Fails through explain(). */
int gw_listen(struct urds_gateway *gateway, const struct gw_transport *transport);

/* ---- inbound.c ---- */

/* Tries to deliver the message that the reader holds. Returns false if the link has failed or the
 * message is still waiting for room. The transport must then read nothing more for now. */
bool gw_can_receive(struct gw_connection *connection);
void gw_receive_frame(struct gw_connection *connection, const uint8_t *frame, size_t length);
/* Returns how many bytes it used. */
size_t gw_receive_stream(struct gw_connection *connection, const uint8_t *bytes, size_t length);

/* ---- client.c ---- */

/* Takes over the socket, and maps the memory. On failure it returns NULL, and sets *result through
 * explain(). */
struct gw_client *gw_client_add(struct urds_gateway *gateway, const struct relay_call *call,
                                const struct gw_transport *transport, int socket, int memory,
                                int *result);
void gw_client_remove(struct gw_client *client);
/* Takes up to `most` messages from the client's ring. Returns 1 if it stopped at that limit, 0 if
 * there is nothing more to take now, or -errno. */
int gw_client_read_outgoing(struct gw_client *client, unsigned most);

/* ---- calls.c ---- */

void gw_accept_client(struct listener *client_listener, int socket);
/* Serves every client that has been scheduled. */
void gw_run_clients(struct urds_gateway *gateway);

/* ---- gateway.c ---- */

int gw_open(struct urds_gateway **gateway, const struct urds_gateway_attr *attr, bool is_private);
/* Initialises the state, without starting the thread or any listener. */
int gw_init(struct urds_gateway *gateway);
/* Runs one turn: does all that is due at gateway->now, and sets gateway->deadline. */
void gw_run_once(struct urds_gateway *gateway);
void gw_destroy(struct urds_gateway *gateway);

/* ---- regions.c ---- */

/* Finds the RDMA device of the client's address. These two fail through explain(). */
int gw_regions_open(struct gw_client *client);
int gw_region_register(struct gw_client *client, const struct relay_call *call,
                       struct relay_reply *reply);
void gw_region_release(struct gw_client *client, uint32_t key, bool only_if_once);
void gw_regions_close(struct gw_client *client);
