/* The fake connection manager's handshake, for queue pairs that the caller manages. */
#include <errno.h>
#include <string.h>

#include "tests/fake/cm.h"

#define REQUEST_ROOM 56
#define ANSWER_ROOM 196
#define REJECTION_ROOM 148
#define REJECT_TIMEOUT 4
#define REJECT_NO_SERVICE 8
#define REJECT_BY_CONSUMER 28

static uint32_t last_connection;

static struct fake_id *find_listener(struct fake_id *dialler, const struct fake_place *place)
{
    struct rdma_addr *addresses = &dialler->id.route.addr;
    struct fake_id *id;

    cds_list_for_each_entry(id, &fake_ids, node) {
        if (id->state != ID_LISTENING || id->port != *fake_port_of(&addresses->dst_addr))
            continue;
        if (!id->place.device && (id->both_families || addresses->dst_addr.sa_family == AF_INET6))
            return id;
        if (id->place.device == place->device &&
            memcmp(id->id.route.addr.addr.ibaddr.sgid.raw, addresses->addr.ibaddr.dgid.raw,
                   sizeof(union ibv_gid)) == 0)
            return id;
    }
    return NULL;
}

static void end(struct fake_id *id, enum rdma_cm_event_type type, int status, const void *bytes,
                uint8_t length)
{
    struct cm_data data = {bytes, length, REJECTION_ROOM};

    if (id->peer)
        id->peer->peer = NULL;
    id->peer = NULL;
    id->state = ID_ENDED;
    fake_tell(id, type, status, type == RDMA_CM_EVENT_REJECTED ? &data : NULL);
    if (type == RDMA_CM_EVENT_DISCONNECTED)
        fake_tell(id, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0, NULL);
}

static bool is_cut_off(const struct fake_place *place)
{
    return place->device->removed || place->device->ports[place->port].down;
}

void fake_abandon(struct fake_id *id)
{
    struct fake_id *peer = id->peer;
    struct fake_place home;

    if (!peer)
        return;
    if (is_cut_off(&id->place) || !fake_locate(&id->id.route.addr.addr.ibaddr.sgid, &home))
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

    id->id.route.addr.src_storage = theirs->dst_storage;
    id->id.route.addr.dst_storage = theirs->src_storage;
    id->id.route.addr.addr.ibaddr.dgid = theirs->addr.ibaddr.sgid;
    id->id.route.num_paths = 1;
    fake_settle(id, place);
    id->state = ID_REQUESTED;
    id->mtu = dialler->mtu;
    id->tos = dialler->tos;
    id->connection = dialler->connection = ++last_connection;
    id->peer = dialler;
    dialler->peer = id;
    return id;
}

int rdma_connect(struct rdma_cm_id *base, struct rdma_conn_param *terms)
{
    FAKE_LOCKED;
    struct fake_id *id = fake_id_of(base);
    struct cm_data data = {terms->private_data, terms->private_data_len, REQUEST_ROOM};
    struct fake_place place;

    REQUIRE(id->state == ID_ROUTE_KNOWN && fake_find_qp(terms->qp_num),
            "connecting needs a route and a queue pair");
    REQUIRE(terms->retry_count < 7, "Soft-RoCE would retry for ever");
    id->state = ID_CONNECTING;
    if (!fake_locate(&base->route.addr.addr.ibaddr.dgid, &place) || is_cut_off(&place) ||
        is_cut_off(&id->place) || place.device->ports[place.port].stalled)
        return 0;
    struct fake_id *listener = find_listener(id, &place);
    if (!listener) {
        end(id, RDMA_CM_EVENT_REJECTED, REJECT_NO_SERVICE, NULL, 0);
        return 0;
    }
    struct fake_id *request = new_request(id, listener, &place);
    request->peer_terms = *terms;
    fake_tell(request, RDMA_CM_EVENT_CONNECT_REQUEST, 0, &data)->listen_id = &listener->id;
    return 0;
}

int rdma_init_qp_attr(struct rdma_cm_id *base, struct ibv_qp_attr *attr, int *mask)
{
    FAKE_LOCKED;
    const struct fake_id *id = fake_id_of(base);

    if (id->state != ID_REQUESTED && id->state != ID_ANSWERED)
        return fake_errno(EINVAL);
    *attr = (struct ibv_qp_attr){
        .qp_state = attr->qp_state,
        .port_num = base->port_num,
        .path_mtu = id->mtu,
        .dest_qp_num = id->peer_terms.qp_num,
        .rq_psn = id->connection,
        .ah_attr.grh = {.sgid_index = id->place.gid_index, .traffic_class = id->tos},
        .rnr_retry = id->peer_terms.rnr_retry_count,
        .timeout = 19,
    };
    *mask = IBV_QP_STATE;
    return 0;
}

int rdma_accept(struct rdma_cm_id *base, struct rdma_conn_param *terms)
{
    FAKE_LOCKED;
    struct fake_id *id = fake_id_of(base);
    struct cm_data data = {terms->private_data, terms->private_data_len, ANSWER_ROOM};

    if (id->state != ID_REQUESTED)
        return fake_errno(EINVAL);
    id->state = ID_ACCEPTED;
    if (id->peer) {
        id->peer->state = ID_ANSWERED;
        id->peer->peer_terms = *terms;
        fake_tell(id->peer, RDMA_CM_EVENT_CONNECT_RESPONSE, 0, &data);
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
        fake_tell(id->peer, RDMA_CM_EVENT_ESTABLISHED, 0, NULL);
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
    if (id->peer)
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
    REQUIRE(id && event == IBV_EVENT_COMM_EST, "only COMM_EST can be notified");
    return fake_errno(EISCONN);
}
