/* Listens for kernels and dials them over RDMA. */
#include <errno.h>
#include <stdlib.h>

#include "rds/base/addr.h"
#include "rds/base/error.h"
#include "rds/gateway/rc.h"

static uint16_t port_for(const struct urds_addr *addr)
{
    return urds_addr_is_ipv4(addr) ? GW_RC_PORT_IPV4 : GW_PORT;
}

static void rc_close(struct gw_link *base)
{
    struct rc_link *link = rc_link_of(base);

    cm_close(&link->cm);
    rc_destroy_queues(link);
    free(link);
}

static void rc_describe(const struct gw_link *base, struct urds_path *path)
{
    cm_describe(&rc_link_of(base)->cm, path);
}

static int create_queues(struct rc_link *link, struct cause *cause)
{
    const struct rc_device *device =
        rc_device_for(link->base.connection->gateway, link->cm.id, cause);

    return device ? rc_create_queues(link, &device->adapter, cause) : -EIO;
}

/* Fills in the rest of our request or answer, and returns its length. */
static uint8_t encode_private_data(const struct rc_link *link, struct gw_private_data data,
                                   uint8_t bytes[GW_PRIVATE_DATA_MAX])
{
    const struct gw_route *route = &link->base.connection->route;

    data.sender = route->local.ip;
    data.receiver = route->remote.ip;
    data.tos = route->tos;
    return gw_private_data_encode(&data, bytes);
}

static bool decode_private_data(struct gw_private_data *data, const struct cm_event *event,
                                const struct urds_addr *local)
{
    return gw_private_data_decode(data, event->private_data, event->private_data_length,
                                  urds_addr_is_ipv4(local));
}

/* ---- Dialling ---- */

static void rc_dial(struct gw_connection *connection)
{
    struct cm_channel *channel = &connection->gateway->channel;
    struct rc_link *link = calloc(1, sizeof(*link));
    struct gw_route route = connection->route;
    struct cause cause;

    if (!link)
        return;
    gw_link_attach(connection, &link->base);
    route.remote.port = port_for(&route.remote);
    if (cm_check_source(channel, &route.local, &cause) < 0 ||
        cm_dial(&link->cm, channel, &route.local, &route.remote, route.tos, &cause) < 0)
        rc_fail(link, &cause);
}

static int send_request(struct rc_link *link, struct cause *cause)
{
    const struct gw_private_data data = {.major = GW_VERSION_MAJOR, .minor = GW_VERSION_MINOR};
    uint8_t bytes[GW_PRIVATE_DATA_MAX];
    uint8_t length = encode_private_data(link, data, bytes);

    return create_queues(link, cause) ?: cm_connect(&link->cm, bytes, length, cause);
}

static int take_answer(struct rc_link *link, const struct cm_event *answer, struct cause *cause)
{
    struct gw_private_data data;

    if (!decode_private_data(&data, answer, &link->cm.local))
        return explain_cause(cause, -EPROTO, URDS_REASON_PROTOCOL,
                             "the answer names none of the versions 3.1, 4.0 and 4.1 of RDS");

    int result = rc_start_qp(link, cause) ?: cm_establish(&link->cm, cause);

    if (result == 0)
        gw_link_opened(&link->base);
    return result;
}

/* ---- Accepting ---- */

/* A kernel that reads a value above 1 here never dials or accepts again. */
static void reject(struct rdma_cm_id *id)
{
    const uint32_t zero = 0;

    rdma_reject(id, &zero, sizeof(zero));
}

static bool read_request(const struct cm_event *request, struct gw_route *route,
                         struct gw_private_data *data)
{
    if (urds_addr_from_sockaddr(&route->local, rdma_get_local_addr(request->id)) ||
        urds_addr_from_sockaddr(&route->remote, rdma_get_peer_addr(request->id)) ||
        !decode_private_data(data, request, &route->local))
        return false;
    route->local.port = route->remote.port = 0;
    route->tos = data->tos;
    return IN6_ARE_ADDR_EQUAL(&data->sender, &route->remote.ip) &&
           IN6_ARE_ADDR_EQUAL(&data->receiver, &route->local.ip);
}

/* The answer names the version that the kernel asked for. */
static void accept_request(struct rc_link *link, struct gw_private_data request)
{
    uint8_t bytes[GW_PRIVATE_DATA_MAX];
    uint8_t length = encode_private_data(link, request, bytes);
    struct cause cause;

    if (create_queues(link, &cause) == 0 && rc_start_qp(link, &cause) == 0 &&
        cm_accept(&link->cm, bytes, length, &cause) == 0)
        return;
    reject(link->cm.id);
    rc_fail(link, &cause);
}

/* A kernel rejects our dials while it is dialling, so its request replaces any link that we have.
 */
static void take_request(struct urds_gateway *gateway, const struct cm_event *request)
{
    struct gw_route route = {.transport = &gw_rc};
    struct gw_private_data data;
    struct gw_connection *connection = !gateway->stopping && read_request(request, &route, &data)
                                           ? gw_connection_get(gateway, &route)
                                           : NULL;
    struct rc_link *link = connection ? calloc(1, sizeof(*link)) : NULL;

    if (!link) {
        gateway->counters[URDS_CONN_REFUSED]++;
        reject(request->id);
        rdma_destroy_id(request->id);
        return;
    }
    cm_take_request(&link->cm, &gateway->channel, request);
    gw_link_attach(connection, &link->base);
    accept_request(link, data);
}

/* ---- Events ---- */

static int take_failure(struct rc_link *link, const struct cm_event *event, struct cause *cause)
{
    if (link->base.connection->up)
        rc_progress(&link->base); /* the last acknowledgements may have come with the disconnect */
    explain_cm_event(cause, event->type, event->status, link->cm.state == CM_DIALLING);
    if (cause->reason != URDS_REASON_REJECTED)
        return -EIO;
    return explain_cause(cause, -ECONNREFUSED, URDS_REASON_REJECTED,
                         "the kernel rejects our dials (status %d): it is dialling too, or has not "
                         "finished with its last link, as while a socket there holds a region",
                         event->status);
}

static int handle_link_event(struct rc_link *link, const struct cm_event *event,
                             struct cause *cause)
{
    switch (event->type) {
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
        return send_request(link, cause);
    case RDMA_CM_EVENT_CONNECT_RESPONSE:
        return take_answer(link, event, cause);
    case RDMA_CM_EVENT_ESTABLISHED:
        gw_link_opened(&link->base);
        return 0;
    default:
        return take_failure(link, event, cause);
    }
}

static void handle_cm_event(struct cm_channel *channel, const struct cm_event *event)
{
    struct urds_gateway *gateway = container_of(channel, struct urds_gateway, channel);
    struct cause cause;

    if (event->type == RDMA_CM_EVENT_ADDR_CHANGE)
        rc_addresses_changed(channel);
    if (event->type == RDMA_CM_EVENT_CONNECT_REQUEST) {
        take_request(gateway, event);
    } else if (event->type == RDMA_CM_EVENT_DEVICE_REMOVAL && event->id->verbs) {
        rc_lose_device(gateway, event->id->verbs, true, "was removed");
    } else if (event->connection) {
        struct rc_link *link = container_of(event->connection, struct rc_link, cm);

        if (!link->base.failure.reason && handle_link_event(link, event, &cause) < 0)
            rc_fail(link, &cause);
    }
}

const struct cm_handlers rc_cm_handlers = {.cm_event = handle_cm_event,
                                           .async_event = rc_handle_async_event,
                                           .addresses_changed = rc_addresses_changed};

/* ---- Listening ---- */

static int explain_bind_failure(const struct urds_addr *addr, int code)
{
    char text[URDS_ADDR_TEXT];

    if (addr->port && (code == -EADDRINUSE || code == -EADDRNOTAVAIL))
        return explain(-EADDRINUSE,
                       "%s is in use over RDMA, probably by another gateway; `rdma resource show "
                       "cm_id` names its owner",
                       urds_addr_text(addr, text));
    if (code == -ENODEV || code == -EADDRNOTAVAIL)
        return explain(-ENODEV,
                       "%s belongs to no RDMA port that is up: `rds-info --devices` lists the "
                       "addresses that do",
                       urds_addr_host(addr, text));
    return explain(code, "rdma_cm cannot use %s: %s", urds_addr_text(addr, text), strerror(-code));
}

/* rdma_cm binds a loopback address without giving it a device. */
static int check_device(const struct rdma_cm_id *id, const struct urds_addr *addr)
{
    struct cause cause;

    if (!id->verbs)
        return addr_is_wildcard(addr) ? 0 : explain_bind_failure(addr, -ENODEV);

    int result = device_check_supported(id->verbs->device, &cause);

    return result ? explain(result, "%s", cause.detail) : 0;
}

int rc_bind(struct urds_gateway *gateway, const struct urds_addr *addr, struct rdma_cm_id **id)
{
    struct cause cause;
    int result = cm_channel_open(&gateway->channel, &cause);

    if (result)
        return explain(result, "%s", cause.detail);
    result = addr->port ? cm_listen(&gateway->channel, addr, false, id)
                        : cm_bind(&gateway->channel, addr, id);
    if (result)
        return explain_bind_failure(addr, result);
    result = check_device(*id, addr);
    if (result)
        cm_destroy_id(id);
    return result;
}

/* Kernel RDS uses a different port for each family, so each has its own listener. */
static int listen_at(struct urds_gateway *gateway, struct urds_addr addr)
{
    struct rdma_cm_id **listener = &gateway->rc_listeners[urds_addr_is_ipv4(&addr)];
    struct cause cause;

    addr.port = port_for(&addr);
    if (*listener)
        return 0;

    int result = rc_bind(gateway, &addr, listener);

    /* Without the device open we would miss its events, and could not release it on removal. */
    if (result || !(*listener)->verbs || rc_device_for(gateway, *listener, &cause))
        return result;
    cm_destroy_id(listener);
    return explain(-EIO, "the gateway cannot open the device: %s", cause.detail);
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
        cm_destroy_id(&gateway->rc_listeners[i]);
    closed_ids_destroy(&gateway->channel, NULL);
    rc_close_devices(gateway);
    cm_channel_close(&gateway->channel);
}

const struct gw_transport gw_rc = {
    .id = URDS_TRANSPORT_VERBS,
    .listen = rc_listen,
    .stop_listening = rc_stop_listening,
    .dial = rc_dial,
    .progress = rc_progress,
    .describe = rc_describe,
    .close = rc_close,
};
