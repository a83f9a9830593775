/* What the files of the gateway share. All of it belongs to the gateway's one thread.
 *
 * A connection is all that we have with one kernel address, transport and type of service; it
 * outlives the line, which is the queue pair or socket under it. A tenant is a local endpoint. A
 * flow is a tenant's traffic to one port of a kernel, and a parcel is one of its messages. */
#pragma once

#include <pthread.h>
#include <string.h>
#include <urds_gateway.h>

#include "rds/base/loop_owner.h"
#include "rds/engine/peer.h"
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

struct gw_parcel {
    struct cds_list_head node;
    struct gw_flow *flow; /* NULL once the tenant has gone */
    struct gw_header header;
    struct gw_transfer transfer;
    uint64_t id; /* 0 for one of the gateway's own */
    uint64_t queued_at, stream_end;
    uint32_t ticket;
    uint8_t data[];
};

struct gw_flow {
    struct gw_connection *connection;
    struct gw_tenant *tenant; /* NULL for the connection's own flow: pongs and probes */
    struct relay_tally *tally;
    struct cds_list_head of_connection, of_tenant, turn, waiting;
    uint64_t queued, started; /* parcels that wait; that have left the queue and have not ended */
    uint16_t port;
    uint16_t fence_port;
    bool fenced; /* every pong from now on answers one of this flow's pings */
    enum urds_reason reported;
};

struct gw_line {
    struct gw_connection *connection;
    bool open;         /* frames may be sent */
    uint64_t leave_by; /* 0 unless it is being ended in good order */
    struct cause failure, parting;
};

struct gw_carrier {
    enum urds_transport id;
    bool is_stream;
    /* Listens, unless it does already. Fails through explain(). */
    int (*listen)(struct urds_gateway *gateway);
    void (*stop_listening)(struct urds_gateway *gateway);
    /* Sets the connection's line, which may have failed already, unless memory is short. */
    void (*dial)(struct gw_connection *connection);
    /* Receives and sends what it can. Returns when it must run again, or NEVER. */
    uint64_t (*pump)(struct gw_line *line);
    void (*describe)(const struct gw_line *line, struct urds_path *path);
    void (*close)(struct gw_line *line);
};

extern const struct gw_carrier gw_rc, gw_tcp;

struct gw_route {
    struct urds_addr local, remote; /* the ports are 0 */
    const struct gw_carrier *carrier;
    uint8_t tos;
};

struct gw_connection {
    struct gw_route route; /* first, as it is the key */
    struct urds_gateway *gateway;
    struct cds_list_head all, active;
    struct cds_list_head flows; /* the tenants', and those that ping come first */
    uint64_t deadline;

    struct gw_line *line;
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
    struct gw_parcel *transferring;
    uint64_t next_sequence, stream_position, stream_acked, frame_at;
    uint32_t unrequested; /* frames since one asked for an acknowledgement */
    bool map_due, sending;
    struct gw_header header; /* of what is being sent */
    uint32_t offset;
    uint8_t own_map[GW_MAP_SIZE];
};

struct gw_tenant {
    struct urds_addr local; /* first, as it is the key */
    struct urds_gateway *gateway;
    const struct gw_carrier *carrier;
    struct cds_list_head all, busy, with_news, congested, flows, regions;
    struct watch watch;
    struct relay relay;
    struct urds_path path;
    struct rc_device *device; /* of its address; NULL over TCP, or while that is away */
    uint64_t give_up, receive_buffer;
    uint64_t held;  /* the size of its parcels */
    unsigned news;  /* enum relay_news */
    bool throttled; /* it holds so much that its ring is left unread */
    bool called;    /* its socket is readable */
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

    void *connection_tree, *tenant_tree;
    struct cds_list_head connections, active; /* the first is in order of last use */
    struct cds_list_head tenants, busy, with_news, congested;
    uint32_t connection_count;

    struct listener door, tcp_listener;
    struct rdma_event_channel *channel;
    struct watch channel_watch;
    struct rdma_cm_id *rc_listeners[2]; /* IPv6, IPv4 */
    struct cds_list_head devices;
    uint64_t relisten_at;

    struct publisher *publisher;
    uint64_t counters[URDS_COUNTERS], publish_at;
};

static inline bool gw_is_empty(const struct cds_list_head *list)
{
    return list->next == list;
}

/* ---- gateway.c ---- */

int gw_open(struct urds_gateway **gateway, const struct urds_gateway_attr *attr, bool is_private);
/* Makes the thread's state, short of the thread and of any listener. */
int gw_init(struct urds_gateway *gateway);
/* Does all that is due at gateway->now, and sets gateway->deadline. */
void gw_turn(struct urds_gateway *gateway);
void gw_destroy(struct urds_gateway *gateway);
void gw_run_tenants(struct urds_gateway *gateway);
/* Fails, with the reason, if this host's own kernel RDS has the transport. */
int gw_listen(struct urds_gateway *gateway, const struct gw_carrier *carrier);
uint32_t gw_random(struct urds_gateway *gateway);
/* A random port that no tenant has at the address, or 0. */
uint16_t gw_free_port(struct urds_gateway *gateway, const struct urds_addr *local);

/* ---- connection.c ---- */

struct gw_connection *gw_connection_find(struct urds_gateway *gateway,
                                         const struct gw_route *route);
/* Makes it if need be. NULL at the limit. */
struct gw_connection *gw_connection_for(struct urds_gateway *gateway, const struct gw_route *route);
void gw_connection_free(struct gw_connection *connection);
/* It has work for this turn, or the next. */
void gw_touch(struct gw_connection *connection);
/* Returns when it must run again. */
uint64_t gw_connection_run(struct gw_connection *connection);
/* Gives the connection a line, in place of any that it has. */
void gw_line_adopt(struct gw_connection *connection, struct gw_line *line);
void gw_line_opened(struct gw_line *line);
void gw_line_heard(struct gw_connection *connection);
/* Only takes note, and the first cause counts. */
PRINTF_LIKE(3)
void gw_line_fail(struct gw_line *line, enum urds_reason reason, const char *format, ...);
/* Closes a line that has failed. */
void gw_line_reap(struct gw_connection *connection);
void gw_line_leave(struct gw_line *line, enum urds_reason reason, const char *detail);
void gw_line_left(struct gw_line *line);
/* The kernel waits for us to dial. */
void gw_connection_summon(struct gw_connection *connection);

/* ---- report.c ---- */

void gw_count(struct gw_flow *flow, enum urds_counter counter);
void gw_tell_flow(struct gw_flow *flow, struct urds_event *event, const struct cause *cause);
void gw_report_up(struct gw_connection *connection);
void gw_report_down(struct gw_connection *connection, bool was_up);
void gw_describe(const struct gw_connection *connection, const struct gw_flow *flow,
                 struct urds_link_info *info);
void gw_publish(struct urds_gateway *gateway);

/* ---- flow.c ---- */

void gw_flow_init(struct gw_flow *flow, struct gw_connection *connection);
struct gw_flow *gw_flow_open(struct gw_tenant *tenant, const struct urds_addr *peer,
                             struct relay_tally *tally);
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
uint64_t gw_flow_check_patience(struct gw_flow *flow);
void gw_parcel_notify(struct gw_parcel *parcel, enum urds_status status);
/* Unlinks and frees a parcel that has started, and tells its tenant. */
void gw_parcel_end(struct gw_parcel *parcel, enum urds_status status);
void gw_parcel_drop(struct gw_parcel *parcel, const struct cause *cause);

/* ---- outbound.c ---- */

struct gw_piece {
    uint8_t *data;
    uint32_t length, offset;
    bool last;
};

/* The next frame to send: its header, and up to GW_FRAGMENT bytes that stay valid until the next
 * call on the connection. A stream has the header only where the offset is 0. */
bool gw_next_frame(struct gw_connection *connection, uint8_t header[HEADER_SIZE],
                   struct gw_piece *piece);
/* The next piece of connection->transferring to read or write. */
bool gw_next_transfer(struct gw_connection *connection, struct gw_piece *piece);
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

struct gw_tenant *gw_tenant_find(struct urds_gateway *gateway, const struct urds_addr *local,
                                 uint16_t port);
/* Takes over the socket, and keeps the memory mapped. Fails through explain(). */
struct gw_tenant *gw_tenant_admit(struct urds_gateway *gateway, const struct relay_call *call,
                                  const struct gw_carrier *carrier, int socket, int memory,
                                  int *result);
void gw_tenant_remove(struct gw_tenant *tenant);
void gw_tenant_run(struct gw_tenant *tenant);
/* Takes up to that many messages from its ring. 0 once it is empty, 1 if not, or -errno. */
int gw_tenant_collect(struct gw_tenant *tenant, unsigned most);
/* False if the ring has no room. */
bool gw_tenant_deliver(struct gw_tenant *tenant, const struct gw_connection *connection);
bool gw_tenant_write(struct gw_tenant *tenant, enum relay_ring ring, const void *record,
                     size_t size);
void gw_tenant_note(struct gw_tenant *tenant, enum relay_news news);
void gw_tenant_ring(struct gw_tenant *tenant);
struct gw_route gw_tenant_route(const struct gw_tenant *tenant, const struct urds_addr *peer);

/* ---- calls.c ---- */

void gw_greet(struct listener *door, int socket);
/* Reads bells and answers calls. Fails once the endpoint has gone. */
int gw_answer_calls(struct gw_tenant *tenant);

/* ---- regions.c ---- */

/* Finds the RDMA device of the tenant's address. These two fail through explain(). */
int gw_regions_open(struct gw_tenant *tenant);
int gw_region_register(struct gw_tenant *tenant, const struct relay_call *call, uint32_t *key);
void gw_region_release(struct gw_tenant *tenant, uint32_t key, bool only_if_once);
void gw_regions_close(struct gw_tenant *tenant);
