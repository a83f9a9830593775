/* Address handles, UD sends and multicast. A datagram that cannot be delivered is dropped, and its
 * send succeeds all the same. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "tests/fake/cm.h"

#define MULTICAST_QP 0xFFFFFFU

struct fake_ah {
    struct ibv_ah ah;
    struct ibv_ah_attr attr;
};

uint16_t fake_lid_at(const struct fake_place *place)
{
    return (uint16_t)(place->device->number * FAKE_PORTS + (unsigned)place->port);
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
    FAKE_LOCKED;
    struct fake_device *device = fake_device_of(pd->context);
    bool infiniband = fake_profile_of(device)->infiniband;

    REQUIRE(attr->port_num >= 1 && attr->port_num <= device->settings.ports, "no such port");
    REQUIRE(infiniband ? attr->dlid : attr->is_global && attr->grh.hop_limit > 1,
            "an address needs a LID on InfiniBand, and a GRH that can be routed on RoCE");
    if (!infiniband && !device->ports[attr->port_num].gids[attr->grh.sgid_index].port_num) {
        errno = EINVAL;
        return NULL;
    }
    if (device->neighbour_timeout_us) {
        usleep(device->neighbour_timeout_us);
        device->counts.neighbour_timeouts++;
        errno = ETIMEDOUT;
        return NULL;
    }
    struct fake_ah *handle = fake_new(device, sizeof *handle);

    *handle = (struct fake_ah){{.context = pd->context, .pd = pd}, *attr};
    fake_use_pd(pd, 1);
    return &handle->ah;
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
    FAKE_LOCKED;
    const struct fake_qp *pair;

    cds_list_for_each_entry(pair, &fake->qps, node)
        for (unsigned long i = pair->polled; pair->qp.qp_type == IBV_QPT_UD && i != pair->posted;
             i++)
            REQUIRE(pair->ring[i % pair->cap.max_send_wr].request.wr.ud.ah != ah,
                    "an address is destroyed before its send is known to be complete");
    fake_use_pd(ah->pd, -1);
    fake_delete(fake_device_of(ah->context), ah);
    return 0;
}

/* As in libibverbs, the hop limit is what was left of the request's. */
int ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port, struct ibv_wc *completion,
                        struct ibv_grh *grh, struct ibv_ah_attr *attr)
{
    FAKE_LOCKED;
    struct fake_place place;

    *attr = (struct ibv_ah_attr){.dlid = completion->slid, .sl = completion->sl, .port_num = port};
    if (!(completion->wc_flags & IBV_WC_GRH))
        return 0;
    if (!fake_locate(&grh->dgid, &place) || place.device != fake_device_of(context))
        return fake_errno(EINVAL);
    attr->is_global = 1;
    attr->grh = (struct ibv_global_route){
        .dgid = grh->sgid, .sgid_index = (uint8_t)place.gid_index, .hop_limit = grh->hop_limit};
    return 0;
}

/* ---- Multicast ---- */

static union ibv_gid *find_group(struct fake_qp *pair, const union ibv_gid *gid)
{
    for (int i = 0; i < FAKE_GROUPS; i++)
        if (memcmp(pair->groups[i].raw, gid->raw, sizeof gid->raw) == 0)
            return &pair->groups[i];
    return NULL;
}

int ibv_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
    FAKE_LOCKED;
    union ibv_gid *entry =
        find_group(fake_qp_of(qp), gid) ?: find_group(fake_qp_of(qp), &(union ibv_gid){0});

    REQUIRE(qp->qp_type == IBV_QPT_UD && lid == FAKE_MULTICAST_LID, "that cannot be attached");
    if (!entry)
        return ENOMEM;
    *entry = *gid;
    return 0;
}

int ibv_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
    FAKE_LOCKED;
    union ibv_gid *entry = find_group(fake_qp_of(qp), gid);

    REQUIRE(entry && lid == FAKE_MULTICAST_LID, "the queue pair is not in that group");
    *entry = (union ibv_gid){0};
    return 0;
}

int rdma_join_multicast(struct rdma_cm_id *base, struct sockaddr *address, void *context)
{
    FAKE_LOCKED;
    struct fake_id *id = fake_id_of(base);

    REQUIRE(base->ps == RDMA_PS_UDP && id->state == ID_BOUND && id->place.device && !context,
            "only the join of a UD id that is bound to a port is modelled");
    id->group = fake_address_of(address);
    fake_queue_event(id, RDMA_CM_EVENT_MULTICAST_JOIN, 0, NULL)->param.ud = (struct rdma_ud_param){
        .ah_attr = {.grh = {.dgid = id->group, .sgid_index = id->place.gid_index, .hop_limit = 64},
                    .dlid = FAKE_MULTICAST_LID,
                    .is_global = 1,
                    .port_num = base->port_num},
        .qp_num = MULTICAST_QP,
        .qkey = RDMA_UDP_QKEY};
    return 0;
}

/* The switches forward a group's traffic only to a port that has joined. */
static bool has_joined(const struct fake_place *place, const union ibv_gid *group)
{
    const struct fake_id *id;

    cds_list_for_each_entry(id, &fake->ids, node)
        if (id->place.device == place->device && id->place.port == place->port &&
            memcmp(id->group.raw, group->raw, sizeof group->raw) == 0)
            return true;
    return false;
}

/* ---- Sends ---- */

static struct fake_place place_of(const struct fake_qp *pair, int gid_index)
{
    return (struct fake_place){fake_device_of(pair->qp.context), pair->port, gid_index};
}

static bool is_addressed(struct fake_qp *pair, const struct ibv_send_wr *request,
                         const struct ibv_ah_attr *attr)
{
    struct fake_place place = place_of(pair, 0), wanted;

    if (pair->qp.qp_type != IBV_QPT_UD || pair->qp.state != IBV_QPS_RTS ||
        pair->qkey != request->wr.ud.remote_qkey)
        return false;
    if (request->wr.ud.remote_qpn == MULTICAST_QP)
        return find_group(pair, &attr->grh.dgid) && has_joined(&place, &attr->grh.dgid) &&
               !place.device->ports[place.port].gets_no_multicast;
    if (request->wr.ud.remote_qpn != pair->qp.qp_num)
        return false;
    if (fake_profile_of(place.device)->infiniband)
        return attr->dlid == fake_lid_at(&place);
    return fake_locate(&attr->grh.dgid, &wanted) && wanted.device == place.device &&
           wanted.port == place.port;
}

static bool passes(const struct fake_place *place, uint32_t length)
{
    struct fake_port *port = &place->device->ports[place->port];

    return !place->device->removed && !port->down && !port->stalled &&
           length <= 128U << place->device->settings.mtu &&
           !(port->drops_one_in && ++port->datagrams % port->drops_one_in == 0);
}

static void deliver(struct fake_qp *from, struct fake_qp *to, const struct fake_send *send,
                    const struct ibv_ah_attr *attr)
{
    const struct fake_place source = place_of(from, attr->grh.sgid_index);
    const struct ibv_grh grh = {
        .hop_limit = 1, .sgid = fake_gid_at(&source), .dgid = attr->grh.dgid};
    const struct fake_receive receive = fake_take_receive(to);
    uint8_t *buffer = fake_reach_local(to->qp.pd, &receive.sge, true);
    pid_t owner = fake_owner_of(to);

    REQUIRE(sizeof grh + send->sge.length <= receive.sge.length, "a datagram overran its buffer");
    if (!fake_copy(owner, buffer + sizeof grh, fake_owner_of(from),
                   fake_reach_local(from->qp.pd, &send->sge, false), send->sge.length) ||
        (attr->is_global && !fake_copy(owner, buffer, fake_self(), &grh, sizeof grh)))
        return;
    fake_complete(to->qp.recv_cq,
                  &(struct fake_completion){.wc = {.wr_id = receive.id,
                                                   .opcode = IBV_WC_RECV,
                                                   .byte_len = sizeof grh + send->sge.length,
                                                   .qp_num = to->qp.qp_num,
                                                   .src_qp = from->qp.qp_num,
                                                   .wc_flags = attr->is_global ? IBV_WC_GRH : 0,
                                                   .slid = fake_lid_at(&source),
                                                   .sl = attr->sl},
                                            .qp = to});
}

void fake_send_datagram(struct fake_qp *pair, const struct fake_send *send)
{
    const struct ibv_ah *ah = send->request.wr.ud.ah;
    const struct ibv_ah_attr *attr = &container_of(ah, struct fake_ah, ah)->attr;
    struct fake_device *device = fake_device_of(pair->qp.context);
    struct fake_qp *other;

    REQUIRE(send->request.opcode == IBV_WR_SEND && !send->is_inline && ah->pd == pair->qp.pd &&
                attr->port_num == pair->port,
            "only plain sends to an address of the same domain and port are modelled");
    REQUIRE(send->sge.length <= 128U << device->settings.mtu, "a datagram is above the MTU");
    device->counts.datagrams++;
    device->counts.datagram_tos = attr->grh.traffic_class;
    device->counts.flow_label = attr->grh.flow_label;
    if (device->removed || device->ports[pair->port].down)
        return;
    cds_list_for_each_entry(other, &fake->qps, node) {
        const struct fake_place place = place_of(other, 0);

        if (is_addressed(other, &send->request, attr) && passes(&place, send->sge.length) &&
            fake_has_receive(other))
            deliver(pair, other, send, attr);
    }
}

void fake_drop_datagrams(struct fake_device *device, int port, unsigned one_in)
{
    FAKE_LOCKED;

    device->ports[port].drops_one_in = one_in;
    device->ports[port].datagrams = 0;
}

void fake_lose_neighbours(struct fake_device *device, unsigned timeout_us)
{
    FAKE_LOCKED;

    device->neighbour_timeout_us = timeout_us;
}

void fake_cut_multicast(struct fake_device *device, int port, bool cut)
{
    FAKE_LOCKED;

    device->ports[port].gets_no_multicast = cut;
}
