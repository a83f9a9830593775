/* A prober learns the number of a responder's queue pair, and the way to it, from one exchange
 * between the two connection managers (SIDR). Neither end keeps an id after that. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "common/datagram/ud.h"

#define LISTEN_AGAIN_NS (2 * NS_PER_S)
#define BACKLOG 1024
#define LOOKUP_MS 2000 /* for the address, and again for the route */
#define LOOKUP_NS (3 * NS_PER_S)
/* The kernel would repeat a lost request only after 4 s, so we begin again sooner than that. */
#define FIRST_WAIT_NS (250 * NS_PER_MS)
#define MAX_DOUBLINGS 3U
#define PATIENCE_NS (1500 * NS_PER_MS)
#define WANTED_NS (2 * NS_PER_S)
#define SIDR_NO_SERVICE 1

void cm_user_close(struct cm_user *user)
{
    if (user->id)
        rdma_destroy_id(user->id);
    user->id = NULL;
}

static void take_cm_event(struct datagram_endpoint *endpoint, struct source *source)
{
    struct rdma_cm_event *original;
    if (rdma_get_cm_event(endpoint->channel, &original) != 0) {
        source_drained(source);
        return;
    }
    const struct rdma_cm_event event = *original;
    struct cm_user *user = event.id->context;
    rdma_ack_cm_event(original);
    if (event.event == RDMA_CM_EVENT_DEVICE_REMOVAL && user != &endpoint->listener)
        ud_device_removed(endpoint, event.id->verbs);
    else if (user->handle)
        user->handle(endpoint, user, &event);
}

static int open_channel(struct datagram_endpoint *endpoint)
{
    if (endpoint->channel)
        return 0;
    struct rdma_event_channel *channel = rdma_create_event_channel();
    if (!channel)
        return errno == EMFILE ? -EMFILE : -ENODEV;
    endpoint->channel_source = (struct source){.take = take_cm_event, .fd = channel->fd};
    int result = source_add(endpoint, &endpoint->channel_source);
    if (result < 0)
        rdma_destroy_event_channel(channel);
    else
        endpoint->channel = channel;
    return result;
}

bool cm_user_bind(struct datagram_endpoint *endpoint, struct cm_user *user,
                  const struct urds_addr *local)
{
    struct sockaddr_storage address;
    int one_family = 0, result = open_channel(endpoint);
    urds_addr_to_sockaddr(local, &address);
    if (result == 0 && rdma_create_id(endpoint->channel, &user->id, user, RDMA_PS_UDP) == 0 &&
        (!IN6_IS_ADDR_UNSPECIFIED(&local->ip) ||
         rdma_set_option(user->id, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &one_family,
                         sizeof(one_family)) == 0) &&
        rdma_bind_addr(user->id, (void *)&address) == 0)
        return true;
    int error = result < 0 ? -result : errno;
    cm_user_close(user);
    errno = error;
    return false;
}

void ud_close_all(struct datagram_endpoint *endpoint)
{
    cm_user_close(&endpoint->listener);
    for (struct cds_list_head *node = endpoint->devices.next, *next; node != &endpoint->devices;
         node = next) {
        next = node->next;
        ud_device_close(endpoint, OWNER_OF(node, struct ud_device, node), false);
    }
    if (endpoint->channel)
        rdma_destroy_event_channel(endpoint->channel);
}

/* ---- Listening ---- */

/* A port gets its queue pair when the first prober asks for it. */
static void handle_listener_event(struct datagram_endpoint *endpoint, struct cm_user *listener,
                                  const struct rdma_cm_event *event)
{
    char detail[DATAGRAM_DETAIL_TEXT];
    if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST) {
        cm_user_close(listener);
        endpoint_wake_at(endpoint, endpoint->listen_ns);
        return;
    }
    const struct ud_queue *queue = ud_queue_of(endpoint, event->id, 0, detail);
    if (queue)
        rdma_accept(event->id, &(struct rdma_conn_param){.qp_num = queue->qp->qp_num});
    else
        rdma_reject(event->id, NULL, 0);
    rdma_destroy_id(event->id);
}

/* A listener on every address also serves the devices that come later. */
void ud_listen(struct datagram_endpoint *endpoint, int64_t now_ns)
{
    char detail[DATAGRAM_DETAIL_TEXT];
    struct cm_user *listener = &endpoint->listener;
    if (!endpoint->settings.answers_ud || listener->id)
        return;
    if (now_ns >= endpoint->listen_ns) {
        endpoint->listen_ns = now_ns + LISTEN_AGAIN_NS;
        listener->handle = handle_listener_event;
        if (cm_user_bind(endpoint, listener, &endpoint->settings.local) &&
            (!listener->id->verbs || ud_device_of(endpoint, listener->id, detail)) &&
            rdma_listen(listener->id, BACKLOG) == 0)
            return;
        cm_user_close(listener);
    }
    endpoint_wake_at(endpoint, endpoint->listen_ns);
}

/* ---- Resolving ---- */

static int64_t wait_ns(const struct datagram_peer *peer)
{
    return FIRST_WAIT_NS << MIN(peer->attempts, MAX_DOUBLINGS);
}

static void forget_address(struct datagram_peer *peer)
{
    ud_address_release(peer->address);
    peer->address = NULL;
}

static void use_queue(struct datagram_peer *peer, struct ud_queue *queue)
{
    struct ud_queue *old = peer->queue;
    if (queue == old)
        return;
    forget_address(peer);
    peer->queue = queue;
    if (queue)
        queue->users++;
    if (old && !--old->users && old->flow)
        ud_queue_close(peer->endpoint, old);
}

void ud_detach(struct datagram_peer *peer)
{
    cm_user_close(&peer->resolver);
    use_queue(peer, NULL);
}

/* While probes are being sent, one failed attempt leads to the next. */
static void end_attempt(struct datagram_peer *peer, int64_t pause_ns)
{
    int64_t now_ns = clock_now_ns();
    bool is_wanted = peer->unanswered_since_ns && now_ns - peer->asked_ns < WANTED_NS;
    cm_user_close(&peer->resolver);
    peer->attempts++;
    peer->next_attempt_ns = now_ns + pause_ns;
    peer_set_timer(peer, is_wanted ? peer->next_attempt_ns : NEVER_NS);
}

static void fail_locally(struct datagram_peer *peer, int error, const char *detail)
{
    forget_address(peer);
    peer_fail_locally(peer, error, detail);
    end_attempt(peer, wait_ns(peer));
}

static void fail_step(struct datagram_peer *peer, const char *step, int error)
{
    peer_fail(peer, DATAGRAM_NO_ANSWER, "%s failed: %s", step, strerror(error));
    end_attempt(peer, wait_ns(peer));
}

void ud_attempt_timed_out(struct datagram_peer *peer, int64_t now_ns)
{
    if (peer->is_group)
        peer_fail(peer, DATAGRAM_NO_ANSWER, "the request to join the group got no answer");
    else if (peer->unanswered_since_ns && now_ns - peer->unanswered_since_ns >= PATIENCE_NS)
        peer_fail(peer, DATAGRAM_NO_ANSWER, "the request for its UD queue pair got no answer");
    end_attempt(peer, 0);
}

/* A label with bits above the 14th can give any port, and is never 0, which means a random one. */
static uint32_t flow_label_for(uint16_t source_port)
{
    return 1U << 14 | ((source_port - DATAGRAM_FIRST_FLOW_PORT) ^ 1);
}

static void describe_path(struct datagram_peer *peer, const struct rdma_cm_id *id)
{
    struct datagram_status *status = &peer->status;
    const struct ibv_sa_path_rec *record = id->route.path_rec;
    memcpy(&status->path.peer_gid, &id->route.addr.addr.ibaddr.dgid, sizeof(status->path.peer_gid));
    if (id->route.num_paths && record && record->mtu >= IBV_MTU_256 && record->mtu <= IBV_MTU_4096)
        status->path.mtu = MIN(status->path.mtu, 128U << record->mtu);
    status->path.qp_number = peer->queue->qp->qp_num;
    status->path.peer_qp_number = peer->remote_qp;
    status->source_port = ud_source_port(peer->queue, peer->address);
    status->flow_label =
        peer->queue->device->port_choice == PORT_BY_FLOW_LABEL ? peer->address->flow_label : 0;
    status->destination_port = peer->address->is_udp ? ROCE_UDP_PORT : 0;
}

/* Without a port of the caller's, the session chooses one, so that a peer keeps to one path. */
static void take_address(struct datagram_peer *peer, const struct rdma_ud_param *found)
{
    char detail[DATAGRAM_DETAIL_TEXT];
    struct ibv_ah_attr attr = found->ah_attr;
    uint16_t port =
        (uint16_t)((peer->route.source_port ?: peer->session) | DATAGRAM_FIRST_FLOW_PORT);
    if (!peer->is_group)
        attr.grh.flow_label = peer->flow_label = (uint16_t)flow_label_for(port);
    attr.grh.traffic_class = peer->route.tos ?: attr.grh.traffic_class;
    forget_address(peer);
    peer->address = ud_address_open(peer->queue, &attr);
    if (!peer->address) {
        fail_locally(peer, explain_error(detail, -(errno ?: EIO), "cannot make an address: %m"),
                     detail);
        return;
    }
    peer->remote_qp = found->qp_num;
    peer->remote_key = found->qkey;
    peer->status.path.service_level = attr.sl;
    describe_path(peer, peer->resolver.id);
    peer->unanswered_since_ns = 0;
    if (peer->is_group)
        peer_set_timer(peer, NEVER_NS);
    else
        end_attempt(peer, wait_ns(peer));
    peer_resolved(peer);
}

/* Another program may come to own the old queue pair's number, so nothing more is sent there. */
static void take_refusal(struct datagram_peer *peer, int status)
{
    forget_address(peer);
    peer_fail(peer, DATAGRAM_NO_RESPONDER,
              status == SIDR_NO_SERVICE
                  ? "nothing there serves UD probes on port %u"
                  : "port %u refused: it serves another address, or cannot lock enough memory",
              peer->route.destination.port);
    end_attempt(peer, wait_ns(peer));
}

static void handle_resolver_event(struct datagram_endpoint *endpoint, struct cm_user *resolver,
                                  const struct rdma_cm_event *event)
{
    struct datagram_peer *peer = OWNER_OF(resolver, struct datagram_peer, resolver);
    (void)endpoint;
    if (event->event == RDMA_CM_EVENT_ADDR_RESOLVED) {
        peer_set_timer(peer, clock_now_ns() + LOOKUP_NS);
        if (rdma_resolve_route(resolver->id, LOOKUP_MS) != 0)
            fail_step(peer, "finding the route", errno);
    } else if (event->event == RDMA_CM_EVENT_ROUTE_RESOLVED) {
        peer_set_timer(peer, clock_now_ns() + wait_ns(peer));
        if (rdma_connect(resolver->id, &(struct rdma_conn_param){0}) != 0)
            fail_step(peer, "asking for its queue pair", errno);
    } else if (event->event == RDMA_CM_EVENT_ESTABLISHED ||
               event->event == RDMA_CM_EVENT_MULTICAST_JOIN) {
        take_address(peer, &event->param.ud);
    } else if (event->event == RDMA_CM_EVENT_UNREACHABLE && event->status > 0) {
        take_refusal(peer, event->status);
    } else {
        if (peer->is_group)
            forget_address(peer);
        fail_step(peer,
                  peer->is_group                              ? "joining the group"
                  : event->event == RDMA_CM_EVENT_ADDR_ERROR  ? "finding the address"
                  : event->event == RDMA_CM_EVENT_ROUTE_ERROR ? "finding the route"
                                                              : "asking for its queue pair",
                  event->status < 0 ? -event->status : EHOSTUNREACH);
    }
}

static int check_port(struct datagram_peer *peer, char detail[DATAGRAM_DETAIL_TEXT])
{
    const struct rdma_cm_id *id = peer->resolver.id;
    struct urds_path *path = &peer->status.path;
    struct ibv_port_attr attr = {0};
    snprintf(path->device, sizeof(path->device), "%s", id->verbs->device->name);
    path->port = id->port_num;
    memcpy(&path->gid, &id->route.addr.addr.ibaddr.sgid, sizeof(path->gid));
    if (ibv_query_port(peer->queue->device->context, id->port_num, &attr) != 0 ||
        (attr.state != IBV_PORT_ACTIVE && attr.state != IBV_PORT_ACTIVE_DEFER))
        return explain_error(detail, -ENETDOWN, "%s port %u is %s", path->device, path->port,
                             attr.state > IBV_PORT_DOWN ? "not active: is a subnet manager running?"
                                                        : "down");
    uint32_t mtu = 128U << MIN(attr.active_mtu, IBV_MTU_4096);
    path->mtu = peer->address ? MIN(path->mtu, mtu) : mtu;
    return 0;
}

static int find_local_port(struct datagram_peer *peer, char detail[DATAGRAM_DETAIL_TEXT])
{
    char host[URDS_ADDR_TEXT];
    struct cm_user *resolver = &peer->resolver;
    bool is_bound = cm_user_bind(peer->endpoint, resolver, &peer->route.source);
    int error = errno;
    urds_addr_host(&peer->route.source, host);
    if (is_bound ? !resolver->id->verbs : error == ENODEV || error == EADDRNOTAVAIL)
        return explain_error(detail, -ENODEV,
                             "%s belongs to no RDMA port that is up: `rds-info --devices` lists "
                             "the addresses that do",
                             host);
    if (!is_bound)
        return explain_error(detail, -error, "rdma_cm cannot bind %s: %s", host, strerror(error));
    struct ud_queue *queue =
        ud_queue_of(peer->endpoint, resolver->id, peer->route.source_port, detail);
    if (!queue)
        return -errno;
    use_queue(peer, queue);
    return check_port(peer, detail);
}

void ud_resolve(struct datagram_peer *peer, int64_t now_ns)
{
    char detail[DATAGRAM_DETAIL_TEXT];
    struct sockaddr_storage destination;
    struct cm_user *resolver = &peer->resolver;
    if (resolver->id)
        return;
    if (now_ns < peer->next_attempt_ns) {
        peer_set_timer(peer, peer->next_attempt_ns);
        return;
    }
    resolver->handle = handle_resolver_event;
    int result = find_local_port(peer, detail);
    if (result < 0) {
        fail_locally(peer, result, detail);
        return;
    }
    urds_addr_to_sockaddr(&peer->route.destination, &destination);
    peer_set_timer(peer, now_ns + LOOKUP_NS);
    if (peer->route.tos && rdma_set_option(resolver->id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS,
                                           &peer->route.tos, sizeof(peer->route.tos)) != 0)
        fail_step(peer, "setting the type of service", errno);
    else if (peer->is_group
                 ? rdma_join_multicast(resolver->id, (void *)&destination, NULL)
                 : rdma_resolve_addr(resolver->id, NULL, (void *)&destination, LOOKUP_MS))
        fail_step(peer, peer->is_group ? "joining the group" : "finding the address", errno);
}

/* ---- Membership of groups ---- */

/* The queue pair is attached to a group once, however many probers have invited it. */
static bool is_attached_by_other(const struct datagram_endpoint *endpoint,
                                 const struct membership *own)
{
    for (const struct membership *each = endpoint->memberships;
         each < endpoint->memberships + MAX_MEMBERSHIPS; each++)
        if (each != own && each->state == MEMBER_JOINED && each->queue == own->queue &&
            memcmp(each->gid.raw, own->gid.raw, sizeof(own->gid.raw)) == 0)
            return true;
    return false;
}

void ud_leave(struct datagram_endpoint *endpoint, struct membership *membership)
{
    if (membership->queue && membership->state == MEMBER_JOINED &&
        !is_attached_by_other(endpoint, membership))
        ibv_detach_mcast(membership->queue->qp, &membership->gid, membership->lid);
    cm_user_close(&membership->joiner);
}

static void handle_joiner_event(struct datagram_endpoint *endpoint, struct cm_user *joiner,
                                const struct rdma_cm_event *event)
{
    struct membership *membership = OWNER_OF(joiner, struct membership, joiner);
    if (event->event == RDMA_CM_EVENT_MULTICAST_JOIN) {
        membership->gid = event->param.ud.ah_attr.grh.dgid;
        membership->lid = event->param.ud.ah_attr.dlid;
        if (is_attached_by_other(endpoint, membership) ||
            ibv_attach_mcast(membership->queue->qp, &membership->gid, membership->lid) == 0) {
            membership->state = MEMBER_JOINED;
            return;
        }
    }
    ud_leave(endpoint, membership);
    membership->state = MEMBER_FAILED;
}

/* The inviter chose the local address, so it must be on the port that got the invitation. */
bool ud_join(struct datagram_endpoint *endpoint, struct membership *membership,
             const struct urds_addr *group, const struct urds_addr *local)
{
    struct cm_user *joiner = &membership->joiner;
    struct sockaddr_storage address;
    urds_addr_to_sockaddr(group, &address);
    joiner->handle = handle_joiner_event;
    if (cm_user_bind(endpoint, joiner, local) &&
        joiner->id->verbs == membership->queue->device->holder.id->verbs &&
        joiner->id->port_num == membership->queue->port &&
        rdma_join_multicast(joiner->id, (void *)&address, NULL) == 0)
        return true;
    cm_user_close(joiner);
    return false;
}
