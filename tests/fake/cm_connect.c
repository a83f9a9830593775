/* The fake connection manager's handshake, for queue pairs that the caller manages. */
#include <errno.h>

#include "tests/fake/cm.h"

#define REQUEST_ROOM 56
#define ANSWER_ROOM 196
#define REJECTION_ROOM 148
#define REJECT_TIMEOUT 4
#define REJECT_NO_SERVICE 8
#define REJECT_BY_CONSUMER 28
#define SIDR_UNSUPPORTED 1
#define SIDR_REJECT 2

static bool listens_for(struct fake_id *id, struct sockaddr *address,
                        const struct fake_place *place)
{
    struct sockaddr *own = &id->id.route.addr.src_addr;

    if (id->state != ID_LISTENING || id->port != *fake_port_of(address))
        return false;
    if (!id->place.device)
        return id->both_families || address->sa_family == own->sa_family;
    return id->place.device == place->device && fake_same_address(own, address);
}

static struct fake_id *find_listener(struct fake_id *dialler, const struct fake_place *place)
{
    struct fake_id *id;

    cds_list_for_each_entry(id, &fake->ids, node)
        if (id->id.ps == dialler->id.ps && listens_for(id, &dialler->id.route.addr.dst_addr, place))
            return id;
    return NULL;
}

static void end(struct fake_id *id, enum rdma_cm_event_type type, int status, const void *bytes,
                uint8_t length)
{
    struct fake_private_data data = {bytes, length, REJECTION_ROOM};

    if (id->peer)
        id->peer->peer = NULL;
    id->peer = NULL;
    id->state = ID_ENDED;
    fake_queue_event(id, type, status, type == RDMA_CM_EVENT_REJECTED ? &data : NULL);
    if (type == RDMA_CM_EVENT_DISCONNECTED)
        fake_queue_event(id, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0, NULL);
}

static bool is_datagram(const struct fake_id *id)
{
    return id->id.ps == RDMA_PS_UDP;
}

/* A UD id gets the number of the listener's queue pair and the way to it, and no connection. */
static void resolve_service(struct fake_id *asker, const struct fake_id *request,
                            uint32_t qp_number)
{
    bool infiniband = fake_profile_of(asker->place.device)->infiniband;

    asker->peer->peer = NULL;
    asker->peer = NULL;
    asker->state = ID_ENDED;
    fake_queue_event(asker, RDMA_CM_EVENT_ESTABLISHED, 0, NULL)->param.ud =
        (struct rdma_ud_param){.ah_attr = {.grh = {.dgid = fake_gid_at(&request->place),
                                                   .sgid_index = asker->place.gid_index,
                                                   .hop_limit = 64,
                                                   .traffic_class = asker->tos},
                                           .dlid = infiniband ? fake_lid_at(&request->place) : 0,
                                           .is_global = !infiniband,
                                           .port_num = asker->id.port_num},
                               .qp_num = qp_number,
                               .qkey = RDMA_UDP_QKEY};
}

static bool is_cut_off(const struct fake_place *place)
{
    return place->device->removed || place->device->ports[place->port].down;
}

void fake_abandon(struct fake_id *id)
{
    struct fake_id *peer = id->peer;
    const union ibv_gid source = fake_address_of(&id->id.route.addr.src_addr);
    struct fake_place place;

    if (!peer)
        return;
    if (is_datagram(id)) {
        if (id->state == ID_REQUESTED)
            end(peer, RDMA_CM_EVENT_UNREACHABLE, SIDR_REJECT, NULL, 0);
        id->peer = peer->peer = NULL;
        return;
    }
    if (is_cut_off(&id->place) || !fake_locate(&source, &place))
        id->place.device->counts.unsendable++;
    if (is_cut_off(&id->place) || is_cut_off(&peer->place))
        id->peer = peer->peer = NULL;
    else if (id->state == ID_CONNECTED)
        end(peer, RDMA_CM_EVENT_DISCONNECTED, 0, NULL, 0);
    else
        end(peer, RDMA_CM_EVENT_REJECTED,
            id->state == ID_CONNECTING ? REJECT_TIMEOUT : REJECT_BY_CONSUMER, NULL, 0);
}

static struct fake_id *new_request(struct fake_id *dialler, struct fake_id *listener,
                                   const struct fake_place *place)
{
    struct fake_id *id = fake_new_id(listener->id.channel, listener->id.context);
    const struct rdma_addr *theirs = &dialler->id.route.addr;

    id->id.ps = dialler->id.ps;
    id->id.route.addr.src_storage = theirs->dst_storage;
    id->id.route.addr.dst_storage = theirs->src_storage;
    id->id.route.addr.addr.ibaddr.dgid = theirs->addr.ibaddr.sgid;
    id->id.route.num_paths = 1;
    fake_attach_id(id, place);
    id->state = ID_REQUESTED;
    id->mtu = dialler->mtu;
    id->tos = dialler->tos;
    id->connection = dialler->connection = ++fake->last_connection;
    id->peer = dialler;
    dialler->peer = id;
    return id;
}

int rdma_connect(struct rdma_cm_id *base, struct rdma_conn_param *param)
{
    FAKE_LOCKED;
    struct fake_id *id = fake_id_of(base);
    struct fake_private_data data = {param->private_data, param->private_data_len, REQUEST_ROOM};
    const union ibv_gid destination = fake_address_of(&base->route.addr.dst_addr);
    struct fake_place place;

    REQUIRE(id->state == ID_ROUTE_KNOWN && (is_datagram(id) || fake_find_qp(param->qp_num)),
            "connecting needs a route and a queue pair");
    REQUIRE(param->retry_count < 7, "Soft-RoCE would retry for ever");
    id->state = ID_CONNECTING;
    if (!fake_locate(&destination, &place) || is_cut_off(&place) || is_cut_off(&id->place) ||
        place.device->ports[place.port].stalled)
        return 0;
    struct fake_id *listener = find_listener(id, &place);
    if (!listener) {
        end(id, is_datagram(id) ? RDMA_CM_EVENT_UNREACHABLE : RDMA_CM_EVENT_REJECTED,
            is_datagram(id) ? SIDR_UNSUPPORTED : REJECT_NO_SERVICE, NULL, 0);
        return 0;
    }
    struct fake_id *request = new_request(id, listener, &place);
    request->peer_param = *param;
    request->peer_ece = id->ece;
    fake_queue_event(request, RDMA_CM_EVENT_CONNECT_REQUEST, 0, &data)->listen_id = &listener->id;
    return 0;
}

int rdma_init_qp_attr(struct rdma_cm_id *base, struct ibv_qp_attr *attr, int *mask)
{
    FAKE_LOCKED;
    const struct fake_id *id = fake_id_of(base);

    if (is_datagram(id) && id->place.device && attr->qp_state == IBV_QPS_INIT) {
        *attr = (struct ibv_qp_attr){
            .qp_state = IBV_QPS_INIT, .port_num = base->port_num, .qkey = RDMA_UDP_QKEY};
        *mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY;
        return 0;
    }
    if (id->state != ID_REQUESTED && id->state != ID_ANSWERED)
        return fake_errno(EINVAL);
    *attr = (struct ibv_qp_attr){
        .qp_state = attr->qp_state,
        .port_num = base->port_num,
        .path_mtu = id->mtu,
        .dest_qp_num = id->peer_param.qp_num,
        .rq_psn = id->connection,
        .ah_attr.grh = {.sgid_index = id->place.gid_index, .traffic_class = id->tos},
        .rnr_retry = id->peer_param.rnr_retry_count,
        .timeout = 19,
    };
    *mask = IBV_QP_STATE;
    return 0;
}

int rdma_accept(struct rdma_cm_id *base, struct rdma_conn_param *param)
{
    FAKE_LOCKED;
    struct fake_id *id = fake_id_of(base);
    struct fake_private_data data = {param->private_data, param->private_data_len, ANSWER_ROOM};

    if (id->state != ID_REQUESTED)
        return fake_errno(EINVAL);
    id->state = ID_ACCEPTED;
    if (id->peer && is_datagram(id)) {
        resolve_service(id->peer, id, param->qp_num);
    } else if (id->peer) {
        id->peer->state = ID_ANSWERED;
        id->peer->peer_param = *param;
        id->peer->peer_ece = id->ece;
        fake_queue_event(id->peer, RDMA_CM_EVENT_CONNECT_RESPONSE, 0, &data);
    }
    return 0;
}

int rdma_establish(struct rdma_cm_id *base)
{
    FAKE_LOCKED;
    struct fake_id *id = fake_id_of(base);

    if (id->state != ID_ANSWERED)
        return fake_errno(EINVAL);
    id->state = ID_CONNECTED;
    if (id->peer) {
        id->peer->state = ID_CONNECTED;
        fake_queue_event(id->peer, RDMA_CM_EVENT_ESTABLISHED, 0, NULL);
    }
    return 0;
}

int rdma_reject(struct rdma_cm_id *base, const void *bytes, uint8_t length)
{
    FAKE_LOCKED;
    struct fake_id *id = fake_id_of(base);

    if (id->state != ID_REQUESTED)
        return fake_errno(EINVAL);
    id->state = ID_ENDED;
    if (id->peer && is_datagram(id))
        end(id->peer, RDMA_CM_EVENT_UNREACHABLE, SIDR_REJECT, NULL, 0);
    else if (id->peer)
        end(id->peer, RDMA_CM_EVENT_REJECTED, REJECT_BY_CONSUMER, bytes, length);
    return 0;
}

int rdma_disconnect(struct rdma_cm_id *base)
{
    FAKE_LOCKED;
    struct fake_id *id = fake_id_of(base);

    if (id->state != ID_CONNECTED)
        return fake_errno(EINVAL);
    fake_abandon(id);
    end(id, RDMA_CM_EVENT_DISCONNECTED, 0, NULL, 0);
    return 0;
}

int rdma_notify(struct rdma_cm_id *id, enum ibv_event_type event)
{
    FAKE_LOCKED;

    REQUIRE(id && event == IBV_EVENT_COMM_EST, "only COMM_EST can be notified");
    fake_id_of(id)->place.device->counts.comm_est_notices++;
    return fake_errno(EISCONN);
}

int rdma_set_local_ece(struct rdma_cm_id *id, struct ibv_ece *ece)
{
    FAKE_LOCKED;

    if (!ece->vendor_id || ece->comp_mask)
        return fake_errno(EINVAL);
    fake_id_of(id)->ece = *ece;
    return 0;
}

int rdma_get_remote_ece(struct rdma_cm_id *id, struct ibv_ece *ece)
{
    FAKE_LOCKED;

    *ece = fake_id_of(id)->peer_ece;
    return 0;
}
