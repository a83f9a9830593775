/* We move each queue pair through its states ourselves, with the attributes that rdma_cm has worked
 * out. Left to itself, rdma_cm would use the dialler's MTU even if the other port cannot take it,
 * and would make a sender wait 655 ms whenever the receiver has no buffer. */
#include "rds/rdma/connection.h"

#include <errno.h>
#include <string.h>

#define ADDRESS_TIMEOUT_MS 1500 /* long enough for two neighbour probes */
#define RETRY_COUNT 6U          /* Soft-RoCE takes 7 to mean for ever */
#define RNR_RETRY_FOREVER 7U

static int explain_call(struct cause *cause, enum urds_reason reason, const char *what)
{
    int error = errno;

    if (error == ENOMEM || error == EMFILE || error == ENOSPC)
        reason = URDS_REASON_RESOURCES;
    return explain_cause(cause, -error, reason, "%s failed: %s", what, strerror(error));
}

static void init(struct cm_connection *connection, struct cm_channel *channel, enum cm_state state)
{
    connection->channel = channel;
    connection->state = state;
    CDS_INIT_LIST_HEAD(&connection->awaiting_path_query);
}

void cm_read_port(struct cm_connection *connection)
{
    struct ibv_port_attr port = id_query_port(connection->id);

    connection->is_infiniband = port.link_layer == IBV_LINK_LAYER_INFINIBAND;
    connection->port_mtu = (uint8_t)port.active_mtu;
}

/* The source address goes to rdma_resolve_addr, and is not bound first. The kernel then knows the
 * destination when it picks a source port, and can share each port among many destinations. */
int cm_dial(struct cm_connection *connection, struct cm_channel *channel,
            const struct urds_addr *local, const struct urds_addr *remote, uint8_t tos,
            struct cause *cause)
{
    struct sockaddr_storage source, destination;

    init(connection, channel, CM_DIALLING);
    connection->read_depth = UINT8_MAX;
    connection->local = *local;
    connection->local.port = 0;
    if (rdma_create_id(channel->events, &connection->id, connection, RDMA_PS_TCP) != 0)
        return explain_call(cause, URDS_REASON_RESOURCES, "creating an rdma_cm id");
    /* Leaving a type of service of 0 unset keeps the site's default_roce_tos. */
    if (tos &&
        rdma_set_option(connection->id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof tos) != 0)
        return explain_call(cause, URDS_REASON_NO_ROUTE, "setting the type of service");
    urds_addr_to_sockaddr(&connection->local, &source);
    urds_addr_to_sockaddr(remote, &destination);
    if (rdma_resolve_addr(connection->id, (struct sockaddr *)&source,
                          (struct sockaddr *)&destination, ADDRESS_TIMEOUT_MS) == 0)
        return 0;

    int result = explain_call(cause, URDS_REASON_NO_ROUTE, "resolving the address");

    return cm_check_source(channel, local, cause) ?: result;
}

void cm_take_request(struct cm_connection *connection, struct cm_channel *channel,
                     const struct cm_event *request)
{
    init(connection, channel, CM_REQUESTED);
    connection->id = request->id;
    connection->id->context = connection;
    connection->read_depth = request->read_depth;
    connection->local = cm_local_address(channel, request->id);
    cm_read_port(connection);
}

void cm_set_qp(struct cm_connection *connection, const struct adapter *adapter, struct ibv_qp *qp)
{
    connection->qp = qp;
    connection->read_depth = (uint8_t)min_u32(connection->read_depth, adapter->read_depth);
}

/* ---- Enhanced connection establishment (ECE) ----
 *
 * With ECE, two adapters of one vendor agree on options such as selective retransmission. librdmacm
 * does this only for queue pairs that it made. We do the same, so that our links behave like those
 * of other rdma_cm programs. */

static bool query_ece(const struct cm_connection *connection, struct ibv_ece *ece)
{
    *ece = (struct ibv_ece){0};
    return ibv_query_ece(connection->qp, ece) == 0 && ece->vendor_id;
}

/* Puts the queue pair's options in the request or answer that is about to be sent. */
static void send_ece(struct cm_connection *connection)
{
    struct ibv_ece own;

    if (query_ece(connection, &own))
        rdma_set_local_ece(connection->id, &own);
}

/* The options take effect at the queue pair's next change of state. Returns 0 or an errno. */
static int apply_peer_ece(struct cm_connection *connection)
{
    struct ibv_ece own, peer = {0};

    if (!query_ece(connection, &own) || rdma_get_remote_ece(connection->id, &peer) != 0)
        return 0;
    own.options = peer.vendor_id == own.vendor_id ? peer.options : 0;

    int error = ibv_set_ece(connection->qp, &own);

    return error == EOPNOTSUPP ? 0 : error;
}

/* ---- The handshake ---- */

static struct rdma_conn_param conn_param(const struct cm_connection *connection,
                                         const void *private_data, uint8_t length)
{
    return (struct rdma_conn_param){
        .private_data = private_data,
        .private_data_len = length,
        .responder_resources = connection->read_depth,
        .initiator_depth = connection->read_depth,
        .retry_count = RETRY_COUNT,
        .rnr_retry_count = RNR_RETRY_FOREVER,
        .srq = connection->qp->srq != NULL,
        .qp_num = connection->qp->qp_num,
    };
}

int cm_connect(struct cm_connection *connection, const void *private_data, uint8_t length,
               struct cause *cause)
{
    struct rdma_conn_param param = conn_param(connection, private_data, length);

    send_ece(connection);
    connection->known_to_peer = true;
    if (rdma_connect(connection->id, &param) != 0)
        return explain_call(cause, URDS_REASON_NO_ROUTE, "connecting");
    return 0;
}

int cm_accept(struct cm_connection *connection, const void *private_data, uint8_t length,
              struct cause *cause)
{
    struct rdma_conn_param param = conn_param(connection, private_data, length);

    connection->known_to_peer = true;
    if (rdma_accept(connection->id, &param) != 0)
        return explain_call(cause, URDS_REASON_DISCONNECTED, "accepting");
    return 0;
}

int cm_establish(struct cm_connection *connection, struct cause *cause)
{
    if (rdma_establish(connection->id) != 0)
        return explain_call(cause, URDS_REASON_DISCONNECTED, "confirming the peer's answer");
    return 0;
}

/* ---- The queue pair's states ---- */

static uint8_t smaller_mtu(uint8_t mtu, uint8_t limit)
{
    return limit && limit < mtu ? limit : mtu;
}

static void adjust_for_rtr(struct cm_connection *connection, struct qp_timers timers,
                           struct ibv_qp_attr *attr)
{
    /* A peer that names no MTU will use the one in the request, so we may not lower it either. */
    connection->mtu = connection->mtu
                          ? smaller_mtu(smaller_mtu((uint8_t)attr->path_mtu, connection->mtu),
                                        connection->port_mtu)
                          : (uint8_t)attr->path_mtu;
    connection->peer_qp_number = attr->dest_qp_num;
    connection->service_level = attr->ah_attr.sl;
    connection->gid_index = attr->ah_attr.grh.sgid_index;
    attr->path_mtu = connection->mtu;
    attr->min_rnr_timer = timers.rnr_delay;
    attr->max_dest_rd_atomic = connection->read_depth;
}

/* Returns 0 or an errno. */
static int modify_qp(struct cm_connection *connection, enum ibv_qp_state state,
                     struct qp_timers timers)
{
    struct ibv_qp_attr attr = {.qp_state = state};
    int mask;

    if (rdma_init_qp_attr(connection->id, &attr, &mask) != 0)
        return errno;
    if (state == IBV_QPS_RTR)
        adjust_for_rtr(connection, timers, &attr);
    if (state == IBV_QPS_RTS) {
        attr.timeout = timers.ack_timeout;
        attr.max_rd_atomic = connection->read_depth;
    }
    return ibv_modify_qp(connection->qp, &attr, mask);
}

static int explain_modify(struct cause *cause, int error)
{
    return explain_cause(cause, -error, URDS_REASON_TRANSFER, "cannot connect the queue pair: %s",
                         strerror(error));
}

int cm_init_qp(struct cm_connection *connection, struct cause *cause)
{
    int error =
        apply_peer_ece(connection) ?: modify_qp(connection, IBV_QPS_INIT, (struct qp_timers){0});

    if (error)
        return explain_modify(cause, error);
    /* The adapter has now reduced the peer's options to those that it has too. */
    if (connection->state == CM_REQUESTED)
        send_ece(connection);
    return 0;
}

int cm_start_qp(struct cm_connection *connection, struct qp_timers timers, struct cause *cause)
{
    int error =
        modify_qp(connection, IBV_QPS_RTR, timers) ?: modify_qp(connection, IBV_QPS_RTS, timers);

    if (error)
        return explain_modify(cause, error);
    connection->state = CM_CONNECTED;
    return 0;
}

void cm_describe(const struct cm_connection *connection, struct urds_path *path)
{
    id_describe(connection->id,
                connection->state == CM_CONNECTED ? connection->mtu : connection->port_mtu, path);
    path->qp_number = connection->qp ? connection->qp->qp_num : 0;
    path->peer_qp_number = connection->peer_qp_number;
    path->service_level = connection->service_level;
}

/* ---- Failures ---- */

/* A queue pair names its GID by index, so a GID that comes back at another index is lost to it. */
static bool has_lost_its_gid(const struct cm_connection *connection)
{
    const struct rdma_cm_id *id = connection->id;
    struct ibv_gid_entry entry;

    if (connection->state != CM_CONNECTED)
        return false;
    if (ibv_query_gid_ex(id->verbs, id->port_num, connection->gid_index, &entry, 0) != 0)
        return true;
    return entry.gid_type != IBV_GID_TYPE_IB &&
           memcmp(&entry.gid, &id->route.addr.addr.ibaddr.sgid, sizeof entry.gid) != 0;
}

static int apply_port_event(const struct cm_connection *connection, const struct async_event *event,
                            struct cause *cause)
{
    const char *device = context_name(event->cm_context);
    char words[ASYNC_EVENT_TEXT];

    if (event->type == IBV_EVENT_PORT_ERR)
        return explain_cause(cause, -ENETDOWN, URDS_REASON_PORT_DOWN, "%s port %d went down (%s)",
                             device, event->port, async_event_text(event, words));
    if (has_lost_its_gid(connection))
        return explain_cause(cause, -ENETDOWN, URDS_REASON_PORT_DOWN,
                             "%s port %d lost the GID at index %u (%s)", device, event->port,
                             connection->gid_index, async_event_text(event, words));
    return 0;
}

int cm_apply_async_event(struct cm_connection *connection, const struct async_event *event,
                         struct cause *cause)
{
    char words[ASYNC_EVENT_TEXT];

    if (!cm_runs_on(connection, event->cm_context))
        return 0;
    if (event->port)
        return event->port == connection->id->port_num ? apply_port_event(connection, event, cause)
                                                       : 0;
    if (!connection->qp || connection->qp != event->queue ||
        connection->qp->qp_num != event->qp_number || event->type == IBV_EVENT_QP_LAST_WQE_REACHED)
        return 0;
    if (event->type != IBV_EVENT_COMM_EST)
        return explain_cause(cause, -EIO, URDS_REASON_TRANSFER, "the queue pair failed (%s)",
                             async_event_text(event, words));
    /* Data has arrived before the handshake's last message, which may have been lost. */
    rdma_notify(connection->id, IBV_EVENT_COMM_EST);
    return 0;
}

void cm_refine_cause(struct cm_connection *connection, struct cause *cause)
{
    const struct cause symptom = *cause;
    struct cause port;

    if (!connection->id ||
        (symptom.reason != URDS_REASON_NO_ROUTE && symptom.reason != URDS_REASON_NO_ANSWER &&
         symptom.reason != URDS_REASON_TRANSFER))
        return;
    /* An id has no device until its address has been resolved. */
    int result = connection->id->verbs
                     ? id_check_port(connection->id, &port)
                     : cm_check_source(connection->channel, &connection->local, &port);

    if (result == -ENETDOWN)
        explain_cause(cause, result, port.reason, "%s; %s", port.detail, symptom.detail);
}
