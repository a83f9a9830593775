/* One RC connection: an rdma_cm id and the queue pair that its user made for it.
 *
 * The side that dials calls cm_dial. At ROUTE_RESOLVED it creates a queue pair and calls
 * cm_connect. At CONNECT_RESPONSE it calls cm_init_qp, cm_start_qp and cm_establish. The side that
 * accepts calls cm_take_request, creates a queue pair, and calls cm_init_qp, cm_start_qp and
 * cm_accept. Receives can be posted after cm_init_qp. */
#pragma once

#include "rds/rdma/adapter.h"

#define DEFAULT_ACK_TIMEOUT 16U /* 4.096 us << 16 is 268 ms */

enum cm_state {
    CM_DIALLING,
    CM_REQUESTED, /* a peer's request is waiting for our answer */
    CM_CONNECTED, /* the queue pair is ready to send */
};

/* It starts zeroed. */
struct cm_connection {
    struct ibv_qp *qp; /* the user sets it with cm_set_qp, and destroys it */
    struct rdma_cm_id *id;
    struct cm_channel *channel;
    struct urds_addr local;
    struct cds_list_head awaiting_path_query;
    enum cm_state state;
    bool is_infiniband;
    bool querying_path;
    bool known_to_peer; /* we have sent a request or an answer */
    uint32_t peer_qp_number;
    /* These are enum ibv_mtu. Before cm_start_qp the user may set mtu to the most that the peer's
     * port takes, and afterwards it is the connection's MTU. */
    uint8_t port_mtu, mtu;
    uint8_t read_depth, service_level, gid_index;
};

/* Both are in the encodings of ibv_modify_qp(3). */
struct qp_timers {
    uint8_t ack_timeout, rnr_delay;
};

/* ---- connection.c ---- */

/* Starts to resolve the address. Call cm_close even if this fails. */
int cm_dial(struct cm_connection *connection, struct cm_channel *channel,
            const struct urds_addr *local, const struct urds_addr *remote, uint8_t tos,
            struct cause *cause);
void cm_take_request(struct cm_connection *connection, struct cm_channel *channel,
                     const struct cm_event *request);
void cm_set_qp(struct cm_connection *connection, const struct adapter *adapter, struct ibv_qp *qp);
int cm_connect(struct cm_connection *connection, const void *private_data, uint8_t length,
               struct cause *cause);
int cm_init_qp(struct cm_connection *connection, struct cause *cause);
int cm_start_qp(struct cm_connection *connection, struct qp_timers timers, struct cause *cause);
int cm_accept(struct cm_connection *connection, const void *private_data, uint8_t length,
              struct cause *cause);
int cm_establish(struct cm_connection *connection, struct cause *cause);

/* Learns the link layer and MTU of the id's port. */
void cm_read_port(struct cm_connection *connection);
static inline bool cm_runs_on(const struct cm_connection *connection,
                              const struct ibv_context *cm_context)
{
    return connection->id && connection->id->verbs == cm_context;
}
/* The connection's id must have a device. */
void cm_describe(const struct cm_connection *connection, struct urds_path *path);
/* Acts on an event of a port or a queue pair if it concerns this connection. Fails if the event
 * has broken the connection. */
int cm_apply_async_event(struct cm_connection *connection, const struct async_event *event,
                         struct cause *cause);
/* A timeout can arrive before the event that says that our own port is down. If that is the real
 * cause of a failure, this says so, in place of blaming the path or the peer. */
void cm_refine_cause(struct cm_connection *connection, struct cause *cause);

/* ---- path_queries.c ---- */

/* Resolves the route of a connection whose address is resolved, now or when its turn comes. */
void path_query_request(struct cm_connection *connection);
/* One query has ended with the status of its event. */
void path_query_ended(struct cm_channel *channel, int status);
/* Starts as many waiting queries as are allowed. */
void path_queries_start(struct cm_channel *channel);

/* ---- disconnect.c ---- */

/* Gives up the id, and tells the peer as soon as that is possible. It does not touch the queue
 * pair. The user calls cm_channel_tick soon afterwards. */
void cm_close(struct cm_connection *connection);
/* The path query of a closed connection has ended. Returns false if the id is not such a one. */
bool closed_ids_end_query(struct cm_channel *channel, const struct rdma_cm_id *id);
/* Disconnects the ids whose port and address are back. Returns when to try again, or NEVER. */
uint64_t closed_ids_retry(struct cm_channel *channel, uint64_t now);
/* Destroys the ids that cm_close has kept on a device, or on every device if that is NULL. */
void closed_ids_destroy(struct cm_channel *channel, const struct ibv_context *cm_context);
