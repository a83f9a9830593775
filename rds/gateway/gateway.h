/* What the files of the gateway share. All of it belongs to the gateway's one thread.
 *
 * A connection is all that we have with one kernel address, transport and type of service; it
 * outlives the line, which is the queue pair or socket under it. A tenant is a local endpoint. A
 * flow is a tenant's traffic to one port of a kernel, and a parcel is one of its messages. */
#pragma once

#include <pthread.h>
#include <string.h>
#include <urds_gateway.h>

#include "rds/base/cause.h"
#include "rds/base/loop.h"
#include "rds/gateway/reader.h"
#include "rds/relay/format.h"
#include "rds/socket/listener.h"

#define GW_STALL_RETRY (5 * MILLISECOND)

struct gw_transfer {
    uint8_t *data; /* in the tenant's stage; NULL once the tenant has gone */
    uint64_t remote_address;
    uint32_t key, length, posted, completed;
    uint8_t kind; /* enum urds_transfer; NONE again once it is over */
    uint8_t failures;
    bool silent;
};

struct gw_message {
    struct cds_list_head node;
    struct gw_flow *flow; /* NULL once the tenant has gone */
    struct gw_header header;
    struct gw_transfer transfer;
    uint64_t id; /* 0 for one of the gateway's own */
    uint64_t queued_at, stream_end;
    uint32_t request_id;
    uint8_t data[];
};

struct gw_flow {
    struct gw_connection *connection;
    struct gw_client *client; /* NULL for the connection's own flow: pongs and probes */
    struct relay_completions *completions;
    struct cds_list_head of_connection, of_client, turn, waiting;
    uint64_t queued, started; /* parcels that wait; that have left the queue and have not ended */
    uint16_t port;
    uint16_t fence_port;
    bool fenced; /* every pong from now on answers one of this flow's pings */
    enum urds_reason reported;
};

struct gw_link {
    struct gw_connection *connection;
    bool open;                  /* frames may be sent */
    uint64_t shutdown_deadline; /* 0 unless it is being ended in good order */
    struct cause failure, shutdown_cause;
};

struct gw_transport {
    enum urds_transport id;
    bool is_stream;
    /* Listens, unless it does already. Fails through explain(). */
    int (*listen)(struct urds_gateway *gateway);
    void (*stop_listening)(struct urds_gateway *gateway);
    /* Sets the connection's line, which may have failed already, unless memory is short. */
    void (*dial)(struct gw_connection *connection);
    /* Receives and sends what it can. Returns when it must run again, or NEVER. */
    uint64_t (*progress)(struct gw_link *link);
    void (*describe)(const struct gw_link *link, struct urds_path *path);
    void (*close)(struct gw_link *link);
};

extern const struct gw_transport gw_rc, gw_tcp;

struct gw_route {
    struct urds_addr local, remote; /* the ports are 0 */
    const struct gw_transport *transport;
    uint8_t tos;
};

struct gw_connection {
    struct gw_route route; /* first, as it is the key */
    struct urds_gateway *gateway;
    struct cds_list_head all, active;
    struct cds_list_head flows; /* the tenants', and those that ping come first */
    uint64_t deadline;

    struct gw_link *link;
    int next_socket; /* -1, or the kernel's newest, which waits until the line has been read out */
    bool up;         /* the kernel has spoken on the line */
    uint64_t dial_at, dial_ends, backoff, wanted_until, failing_since, down_since, next_socket_at;
    uint64_t progress_at; /* the kernel last took something, or had nothing to take */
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

    /* Sending. A parcel goes from its flow to numbered, and with its last frame to unacked. */
    struct gw_flow own;
    struct cds_list_head turns, numbered, unacked;
    struct gw_message *transferring;
    uint64_t next_sequence, stream_position, stream_acked, frame_at;
    uint32_t unrequested; /* frames since one asked for an acknowledgement */
    bool map_due, sending;
    struct gw_header header; /* of what is being sent */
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
    struct rc_device *device; /* of its address; NULL over TCP, or while that is away */
    uint64_t give_up, receive_buffer;
    uint64_t held;          /* the size of its parcels */
    unsigned pending_wakes; /* enum relay_wake */
    bool throttled;         /* it holds so much that its ring is left unread */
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
    struct cds_list_head connections, active; /* the first is in order of last use */
    struct cds_list_head clients, busy, to_wake, congested;
    uint32_t connection_count;

    struct listener client_listener, tcp_listener;
    struct rdma_event_channel *channel;
    struct watch channel_watch;
    struct rdma_cm_id *rc_listeners[2]; /* IPv6, IPv4 */
    struct cds_list_head devices;
    uint64_t relisten_at;

    struct publisher *publisher;
    uint64_t counters[URDS_COUNTERS], publish_at;
};

/* ---- gateway.c ---- */

int gw_open(struct urds_gateway **gateway, const struct urds_gateway_attr *attr, bool is_private);
/* Makes the thread's state, short of the thread and of any listener. */
int gw_init(struct urds_gateway *gateway);
/* Does all that is due at gateway->now, and sets gateway->deadline. */
void gw_run_once(struct urds_gateway *gateway);
void gw_destroy(struct urds_gateway *gateway);
void gw_run_clients(struct urds_gateway *gateway);
/* Fails, with the reason, if this host's own kernel RDS has the transport. */
int gw_listen(struct urds_gateway *gateway, const struct gw_transport *transport);
uint32_t gw_random(struct urds_gateway *gateway);
/* A random port that no tenant has at the address, or 0. */
uint16_t gw_free_port(struct urds_gateway *gateway, const struct urds_addr *local);

/* ---- connection.c ---- */

struct gw_connection *gw_connection_find(struct urds_gateway *gateway,
                                         const struct gw_route *route);
/* Makes it if need be. NULL at the limit. */
struct gw_connection *gw_connection_get(struct urds_gateway *gateway, const struct gw_route *route);
void gw_connection_free(struct gw_connection *connection);
/* It has work for this turn, or the next. */
void gw_connection_schedule(struct gw_connection *connection);
/* Returns when it must run again. */
uint64_t gw_connection_run(struct gw_connection *connection);
/* Gives the connection a line, in place of any that it has. */
void gw_link_attach(struct gw_connection *connection, struct gw_link *link);
void gw_link_opened(struct gw_link *link);
void gw_link_established(struct gw_connection *connection);
/* Only takes note, and the first cause counts. */
PRINTF_LIKE(3)
void gw_link_fail(struct gw_link *link, enum urds_reason reason, const char *format, ...);
/* Closes a line that has failed. */
void gw_link_close_failed(struct gw_connection *connection);
void gw_link_shut_down(struct gw_link *link, enum urds_reason reason, const char *detail);
void gw_link_finish_shutdown(struct gw_link *link);
/* The kernel waits for us to dial. */
void gw_connection_request_dial(struct gw_connection *connection);

/* ---- report.c ---- */

void gw_count(struct gw_flow *flow, enum urds_counter counter);
void gw_report_to_flow(struct gw_flow *flow, struct urds_event *event, const struct cause *cause);
void gw_report_up(struct gw_connection *connection);
void gw_report_down(struct gw_connection *connection, bool was_up);
void gw_describe(const struct gw_connection *connection, const struct gw_flow *flow,
                 struct urds_link_info *info);
void gw_publish(struct urds_gateway *gateway);

/* ---- flow.c ---- */

void gw_flow_init(struct gw_flow *flow, struct gw_connection *connection);
struct gw_flow *gw_flow_open(struct gw_client *client, const struct urds_addr *peer,
                             struct relay_completions *completions);
void gw_flow_close(struct gw_flow *flow);
/* Gives the flow its turns, if it has parcels and its port is not congested. */
void gw_flow_schedule(struct gw_flow *flow);
bool gw_flow_is_congested(const struct gw_flow *flow);
bool gw_flow_post(struct gw_flow *flow, const struct relay_envelope *envelope,
                  const uint8_t *payload);
/* Sends an empty message of the gateway's own, unless very many wait already. */
void gw_post_own(struct gw_connection *connection, uint16_t source_port, uint16_t destination_port);
int gw_flow_cancel(struct gw_flow *flow);
/* Gives up on the flow's parcels if they have waited too long. Returns when to ask again. */
uint64_t gw_flow_check_timeout(struct gw_flow *flow);
void gw_message_notify(struct gw_message *message, enum urds_status status);
/* Unlinks and frees a parcel that has started, and tells its tenant. */
void gw_message_end(struct gw_message *message, enum urds_status status);
void gw_message_drop(struct gw_message *message, const struct cause *cause);

/* ---- outbound.c ---- */

struct gw_fragment {
    uint8_t *data;
    uint32_t length, offset;
    bool last;
};

/* The next frame to send: its header, and up to GW_FRAGMENT_SIZE bytes that stay valid until the
 * next call on the connection. A stream has the header only where the offset is 0. */
bool gw_next_frame(struct gw_connection *connection, uint8_t header[HEADER_SIZE],
                   struct gw_fragment *fragment);
/* The next piece of connection->transferring to read or write. */
bool gw_next_transfer(struct gw_connection *connection, struct gw_fragment *fragment);
/* Pieces complete in order. bytes is what a READ fetched. */
void gw_transfer_advance(struct gw_connection *connection, const uint8_t *bytes, uint32_t length);
void gw_transfer_refused(struct gw_connection *connection);
void gw_acknowledged(struct gw_connection *connection, uint64_t sequence);
void gw_stream_acknowledged(struct gw_connection *connection, uint64_t position);
/* The line has ended: what it had not delivered will go again on the next. */
void gw_rewind(struct gw_connection *connection);
bool gw_awaits_kernel(const struct gw_connection *connection);

/* ---- inbound.c ---- */

/* False while a whole message waits for a place. The line must then read nothing. */
bool gw_can_receive(struct gw_connection *connection);
void gw_receive_frame(struct gw_connection *connection, const uint8_t *frame, size_t length);
/* Returns how many bytes it used. */
size_t gw_receive_stream(struct gw_connection *connection, const uint8_t *bytes, size_t length);

/* ---- tenant.c ---- */

struct gw_client *gw_client_find(struct urds_gateway *gateway, const struct urds_addr *local,
                                 uint16_t port);
/* Takes over the socket, and keeps the memory mapped. Fails through explain(). */
struct gw_client *gw_client_add(struct urds_gateway *gateway, const struct relay_call *call,
                                const struct gw_transport *transport, int socket, int memory,
                                int *result);
void gw_client_remove(struct gw_client *client);
void gw_client_run(struct gw_client *client);
/* Takes up to that many messages from its ring. 0 once it is empty, 1 if not, or -errno. */
int gw_client_read_outgoing(struct gw_client *client, unsigned most);
/* False if the ring has no room. */
bool gw_client_deliver(struct gw_client *client, const struct gw_connection *connection);
bool gw_client_write(struct gw_client *client, enum relay_ring_id ring, const void *record,
                     size_t size);
void gw_client_wake_later(struct gw_client *client, enum relay_wake pending_wakes);
void gw_client_wake(struct gw_client *client);
struct gw_route gw_client_route(const struct gw_client *client, const struct urds_addr *peer);

/* ---- calls.c ---- */

void gw_accept_client(struct listener *client_listener, int socket);
/* Reads bells and answers calls. Fails once the endpoint has gone. */
int gw_answer_calls(struct gw_client *client);

/* ---- regions.c ---- */

/* Finds the RDMA device of the tenant's address. These two fail through explain(). */
int gw_regions_open(struct gw_client *client);
int gw_region_register(struct gw_client *client, const struct relay_call *call, uint32_t *key);
void gw_region_release(struct gw_client *client, uint32_t key, bool only_if_once);
void gw_regions_close(struct gw_client *client);
