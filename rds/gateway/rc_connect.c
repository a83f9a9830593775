/* Listening for kernels and dialling them, through rdma_cm. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "rds/base/error.h"
#include "rds/gateway/rc.h"

#define RESOLVE_TIMEOUT_MS 1500
#define EVENTS_PER_TURN 64

/* A copy, because destroying an id waits until its events are acknowledged, which frees them. */
struct cm_event {
    struct rdma_cm_event event;
    uint8_t private_data[GW_PRIVATE_DATA_MAX];
    size_t terms_length;
};

static uint8_t read_depth_of(const struct cm_event *copy)
{
    const struct rdma_conn_param *offered = &copy->event.param.conn;

    return (uint8_t)min_u32(offered->responder_resources, offered->initiator_depth);
}

static uint16_t port_for(const struct urds_addr *addr)
{
    return urds_addr_is_ipv4(addr) ? GW_RC_PORT_IPV4 : GW_PORT;
}

static void fail_call(struct rc_link *link, enum urds_reason reason, const char *call)
{
    gw_link_fail(&link->base, reason, "%s failed: %s", call, strerror(errno));
}

static void rc_close(struct gw_link *base)
{
    struct rc_link *link = rc_link_of(base);

    if (link->connected)
        rdma_disconnect(link->id);
    rc_strip(link);
    if (link->id)
        rdma_destroy_id(link->id);
    free(link);
}

static void rc_describe(const struct gw_link *base, struct urds_path *path)
{
    const struct rc_link *link = rc_link_of(base);
    struct ibv_qp_init_attr shape;
    struct ibv_qp_attr attr = {0};

    ibv_query_qp(link->qp, &attr, IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_AV, &shape);
    verbs_describe_id(link->id, (uint8_t)attr.path_mtu, path);
    path->qp_number = link->qp->qp_num;
    path->peer_qp_number = attr.dest_qp_num;
    path->service_level = attr.ah_attr.sl;
}

/* Calls rdma_connect or rdma_accept. Both sides may READ as deeply as they can agree on. */
static bool offer(struct rc_link *link, struct gw_private_data private_data,
                  int (*call)(struct rdma_cm_id *, struct rdma_conn_param *))
{
    const struct gw_route *route = &link->base.connection->route;
    uint8_t bytes[GW_PRIVATE_DATA_MAX];

    if (!rc_equip(link) || (!link->dialling && !rc_start(link)))
        return false;
    private_data.sender = route->local.ip;
    private_data.receiver = route->remote.ip;
    private_data.tos = route->tos;

    struct rdma_conn_param parameters = {
        .private_data = bytes,
        .private_data_len = gw_private_data_encode(&private_data, bytes),
        .responder_resources = link->read_depth,
        .initiator_depth = link->read_depth,
        .retry_count = RETRY_COUNT,
        .rnr_retry_count = RNR_RETRY_FOREVER,
        .qp_num = link->qp->qp_num,
    };

    if (!call(link->id, &parameters))
        return true;
    fail_call(link, URDS_REASON_DISCONNECTED, link->dialling ? "connecting" : "accepting");
    return false;
}

static void rc_dial(struct gw_connection *connection)
{
    struct rc_link *link = calloc(1, sizeof(*link));
    struct gw_route route = connection->route;
    struct sockaddr_storage remote;
    struct fault fault;

    if (!link)
        return;
    link->dialling = true;
    link->read_depth = UINT8_MAX;
    gw_link_attach(connection, &link->base);
    if (rc_bind(connection->gateway, &route.local, &link->id)) {
        gw_link_fail(&link->base, URDS_REASON_PORT_DOWN, "%s", urds_last_error());
        return;
    }
    link->id->context = link;
    if (verbs_check_port(link->id, &fault)) {
        gw_link_fail(&link->base, fault.reason, "%s", fault.text);
        return;
    }
    route.remote.port = port_for(&route.remote);
    urds_addr_to_sockaddr(&route.remote, &remote);
    if (rdma_set_option(link->id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &route.tos, 1) ||
        rdma_resolve_addr(link->id, NULL, (struct sockaddr *)&remote, RESOLVE_TIMEOUT_MS))
        fail_call(link, URDS_REASON_NO_ROUTE, "resolving the address");
}

/* A kernel that reads anything above 1 here never dials or accepts again. */
static void reject(struct rdma_cm_id *id)
{
    const uint32_t zero = 0;

    rdma_reject(id, &zero, sizeof(zero));
}

static bool read_request(const struct cm_event *request, struct gw_route *route,
                         struct gw_private_data *private_data)
{
    struct rdma_cm_id *id = request->event.id;

    if (urds_addr_from_sockaddr(&route->local, rdma_get_local_addr(id)) ||
        urds_addr_from_sockaddr(&route->remote, rdma_get_peer_addr(id)) ||
        !gw_private_data_decode(private_data, request->private_data, request->terms_length,
                                urds_addr_is_ipv4(&route->local)))
        return false;
    route->local.port = route->remote.port = 0;
    route->tos = private_data->tos;
    return IN6_ARE_ADDR_EQUAL(&private_data->sender, &route->remote.ip) &&
           IN6_ARE_ADDR_EQUAL(&private_data->receiver, &route->local.ip);
}

/* A kernel that is dialling rejects our dial, so its request replaces whatever we have. */
static void take_request(struct urds_gateway *gateway, const struct cm_event *request)
{
    struct gw_route route = {.transport = &gw_rc};
    struct rdma_cm_id *id = request->event.id;
    struct gw_private_data private_data;
    struct gw_connection *connection =
        !gateway->stopping && read_request(request, &route, &private_data)
            ? gw_connection_get(gateway, &route)
            : NULL;
    struct rc_link *link = connection ? calloc(1, sizeof(*link)) : NULL;

    if (!link) {
        gateway->counters[URDS_CONN_REFUSED]++;
        reject(id);
        rdma_destroy_id(id);
        return;
    }
    id->context = link;
    link->id = id;
    link->read_depth = read_depth_of(request);
    gw_link_attach(connection, &link->base);
    if (!offer(link, private_data, rdma_accept))
        reject(id);
}

static void take_link(struct rc_link *link)
{
    link->connected = true;
    link->dialling = false;
    gw_link_opened(&link->base);
}

static void take_answer(struct rc_link *link, const struct cm_event *answer)
{
    struct gw_private_data private_data;

    link->read_depth = (uint8_t)min_u32(link->read_depth, read_depth_of(answer));
    if (!gw_private_data_decode(&private_data, answer->private_data, answer->terms_length,
                                urds_addr_is_ipv4(&link->base.connection->route.local)))
        gw_link_fail(&link->base, URDS_REASON_PROTOCOL,
                     "the answer names none of the versions 3.1, 4.0 and 4.1 of RDS");
    else if (rc_start(link) && !rdma_establish(link->id))
        take_link(link);
    else
        fail_call(link, URDS_REASON_DISCONNECTED, "confirming the kernel's answer");
}

static void take_failure(struct rc_link *link, const struct rdma_cm_event *event)
{
    struct fault fault;

    verbs_cm_fault(&fault, link->dialling, event->event, event->status);
    if (fault.reason == URDS_REASON_REJECTED)
        gw_link_fail(&link->base, fault.reason,
                     "the kernel rejects our dials (status %d): it is dialling too, or has not "
                     "finished with its last link, as while a socket there holds a region",
                     event->status);
    if (link->base.connection->up)
        rc_pump(&link->base); /* the last acknowledgements may have come with the disconnect */
    gw_link_fail(&link->base, fault.reason, "%s", fault.text);
}

static void take_line_event(struct rc_link *link, const struct cm_event *copy)
{
    switch (copy->event.event) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
        if (rdma_resolve_route(link->id, RESOLVE_TIMEOUT_MS))
            fail_call(link, URDS_REASON_NO_ROUTE, "resolving the route");
        break;
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
        offer(link, (struct gw_private_data){.major = GW_VERSION_MAJOR, .minor = GW_VERSION_MINOR},
              rdma_connect);
        break;
    case RDMA_CM_EVENT_CONNECT_RESPONSE:
        take_answer(link, copy);
        break;
    case RDMA_CM_EVENT_ESTABLISHED:
        take_link(link);
        break;
    case RDMA_CM_EVENT_TIMEWAIT_EXIT:
        break;
    default:
        take_failure(link, &copy->event);
    }
}

static void take_events(struct watch *watch, uint32_t epoll_events)
{
    struct urds_gateway *gateway = container_of(watch, struct urds_gateway, channel_watch);
    struct rdma_cm_event *event;

    (void)epoll_events;
    for (int i = 0; i < EVENTS_PER_TURN && !rdma_get_cm_event(gateway->channel, &event); i++) {
        const struct rdma_conn_param *given = &event->param.conn;
        struct cm_event copy = {.event = *event};
        struct rc_link *link = event->id->context;

        if (given->private_data) {
            copy.terms_length = min_u32(given->private_data_len, GW_PRIVATE_DATA_MAX);
            memcpy(copy.private_data, given->private_data, copy.terms_length);
        }
        rdma_ack_cm_event(event);
        if (copy.event.event == RDMA_CM_EVENT_CONNECT_REQUEST)
            take_request(gateway, &copy);
        else if (copy.event.event == RDMA_CM_EVENT_DEVICE_REMOVAL && copy.event.id->verbs)
            rc_lose_device(gateway, copy.event.id->verbs);
        else if (link && !link->base.failure.reason)
            take_line_event(link, &copy);
    }
}

static int open_channel(struct urds_gateway *gateway)
{
    struct rdma_event_channel *channel = rdma_create_event_channel();

    if (!channel)
        return explain(errno == EMFILE ? -EMFILE : -ENODEV,
                       "this host has no usable RDMA device (rdma_cm: %m): check `rdma link`, the "
                       "module rdma_ucm and access to /dev/infiniband");
    fcntl(channel->fd, F_SETFL, O_NONBLOCK);
    gateway->channel_watch.ready = take_events;

    int result =
        loop_add(&gateway->loop, &gateway->channel_watch, WATCH_CONTROL, channel->fd, EPOLLIN);

    if (result)
        rdma_destroy_event_channel(channel);
    else
        gateway->channel = channel;
    return result;
}

static bool is_wildcard(const struct urds_addr *addr)
{
    return IN6_IS_ADDR_UNSPECIFIED(&addr->ip) ||
           (urds_addr_is_ipv4(addr) && !addr->ip.s6_addr32[3]);
}

static int explain_unbound(const struct urds_addr *addr, int error)
{
    char text[URDS_ADDR_TEXT];

    if (addr->port && (error == EADDRINUSE || error == EADDRNOTAVAIL))
        return explain(-EADDRINUSE,
                       "%s is in use over RDMA, probably by another gateway; `rdma resource show "
                       "cm_id` names its owner",
                       urds_addr_text(addr, text));
    if (error == ENODEV || error == EADDRNOTAVAIL)
        return explain(-ENODEV,
                       "%s belongs to no RDMA port that is up: `rds-info --devices` lists the "
                       "addresses that do",
                       urds_addr_host(addr, text));
    return explain(-error, "rdma_cm cannot use %s: %s", urds_addr_text(addr, text),
                   strerror(error));
}

int rc_bind(struct urds_gateway *gateway, const struct urds_addr *addr, struct rdma_cm_id **bound)
{
    struct sockaddr_storage address;
    struct rdma_cm_id *id;
    int one_family = 1, error = 0;
    int result = gateway->channel ? 0 : open_channel(gateway);

    if (result)
        return result;
    if (rdma_create_id(gateway->channel, &id, NULL, RDMA_PS_TCP))
        return explain_unbound(addr, errno);
    urds_addr_to_sockaddr(addr, &address);
    rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &one_family, sizeof(one_family));
    if (rdma_bind_addr(id, (struct sockaddr *)&address) ||
        (addr->port && rdma_listen(id, LISTEN_BACKLOG)))
        error = errno;
    else if (!id->verbs && !is_wildcard(addr))
        error = ENODEV;
    if (error) {
        rdma_destroy_id(id);
        return explain_unbound(addr, error);
    }
    *bound = id;
    return 0;
}

static int listen_at(struct urds_gateway *gateway, struct urds_addr addr)
{
    struct rdma_cm_id **listener = &gateway->rc_listeners[urds_addr_is_ipv4(&addr)];

    addr.port = port_for(&addr);
    return *listener ? 0 : rc_bind(gateway, &addr, listener);
}

static int rc_listen(struct urds_gateway *gateway)
{
    const struct urds_addr any_ipv4 = {.ip.s6_addr = {[10] = 0xff, 0xff}};
    int result = listen_at(gateway, gateway->attr.local);

    if (!IN6_IS_ADDR_UNSPECIFIED(&gateway->attr.local.ip) || (result && result != -EAFNOSUPPORT))
        return result;
    return listen_at(gateway, any_ipv4);
}

static void rc_stop_listening(struct urds_gateway *gateway)
{
    for (size_t i = 0; i < COUNT_OF(gateway->rc_listeners); i++)
        if (gateway->rc_listeners[i])
            rdma_destroy_id(gateway->rc_listeners[i]);
    rc_free_devices(gateway);
    loop_remove(&gateway->loop, &gateway->channel_watch);
    if (gateway->channel)
        rdma_destroy_event_channel(gateway->channel);
}

const struct gw_transport gw_rc = {
    .id = URDS_TRANSPORT_VERBS,
    .listen = rc_listen,
    .stop_listening = rc_stop_listening,
    .dial = rc_dial,
    .progress = rc_pump,
    .describe = rc_describe,
    .close = rc_close,
};
