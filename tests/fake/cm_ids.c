/* The fake connection manager: channels, events, and ids up to the point where they connect. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "tests/fake/cm.h"

struct cm_channel {
    struct rdma_event_channel channel;
    struct cds_list_head events;
    unsigned ids;
};

struct cm_event {
    struct rdma_cm_event event;
    struct cds_list_head node;
    uint8_t data[196];
};

CDS_LIST_HEAD(fake_ids);

static struct cm_channel *channel_of(struct rdma_event_channel *channel)
{
    return container_of(channel, struct cm_channel, channel);
}

int fake_errno(int error)
{
    errno = error;
    return -1;
}

struct rdma_event_channel *rdma_create_event_channel(void)
{
    FAKE_LOCKED;
    struct fake_device *device;
    int fd = fake_errno(ENODEV);

    cds_list_for_each_entry(device, &fake_devices, node)
        if (!device->removed && fd < 0)
            fd = fake_signal_open();
    if (fd < 0)
        return NULL;
    struct cm_channel *channel = fake_new(NULL, sizeof *channel);
    channel->channel.fd = fd;
    CDS_INIT_LIST_HEAD(&channel->events);
    return &channel->channel;
}

void rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
    FAKE_LOCKED;

    REQUIRE(!channel_of(channel)->ids, "an event channel still has ids");
    close(channel->fd);
    fake_delete(NULL, channel);
}

struct rdma_cm_event *fake_tell(struct fake_id *id, enum rdma_cm_event_type type, int status,
                                const struct cm_data *data)
{
    struct cm_event *queued = fake_new(NULL, sizeof *queued);

    queued->event = (struct rdma_cm_event){.id = &id->id, .event = type, .status = status};
    if (data) {
        REQUIRE(data->length <= data->padded, "%u bytes of private data are too many",
                data->length);
        if (data->length)
            memcpy(queued->data, data->bytes, data->length);
        queued->event.param.conn = id->peer_terms;
        queued->event.param.conn.private_data = queued->data;
        queued->event.param.conn.private_data_len = data->padded;
    }
    cds_list_add_tail(&queued->node, &channel_of(id->id.channel)->events);
    fake_signal_raise(id->id.channel->fd);
    return &queued->event;
}

static struct fake_id *debtor_of(const struct rdma_cm_event *event)
{
    return fake_id_of(event->listen_id ? event->listen_id : event->id);
}

static void unqueue(struct cm_event *queued)
{
    cds_list_del(&queued->node);
    fake_signal_lower(queued->event.id->channel->fd);
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
    FAKE_LOCKED;
    struct cds_list_head *events = &channel_of(channel)->events;

    fake_require_nonblocking(channel->fd);
    if (cds_list_empty(events))
        return fake_errno(EAGAIN);
    struct cm_event *queued = cds_list_first_entry(events, struct cm_event, node);
    unqueue(queued);
    debtor_of(&queued->event)->unacked++;
    *event = &queued->event;
    return 0;
}

int rdma_ack_cm_event(struct rdma_cm_event *event)
{
    FAKE_LOCKED;

    debtor_of(event)->unacked--;
    fake_delete(NULL, event);
    return 0;
}

void fake_cm_announce_removal(struct fake_device *device)
{
    struct fake_id *id;

    cds_list_for_each_entry(id, &fake_ids, node)
        if (id->place.device == device)
            fake_tell(id, RDMA_CM_EVENT_DEVICE_REMOVAL, 0, NULL);
}

struct fake_id *fake_new_id(struct rdma_event_channel *channel, void *context)
{
    struct fake_id *id = fake_new(NULL, sizeof *id);

    id->id.channel = channel;
    id->id.context = context;
    channel_of(channel)->ids++;
    cds_list_add(&id->node, &fake_ids);
    return id;
}

int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context,
                   enum rdma_port_space space)
{
    FAKE_LOCKED;

    REQUIRE(channel && space == RDMA_PS_TCP, "only asynchronous, connected ids are modelled");
    *id = &fake_new_id(channel, context)->id;
    return 0;
}

static void free_id(struct fake_id *id)
{
    struct cm_channel *channel = channel_of(id->id.channel);
    struct cm_event *queued, *next;

    fake_abandon(id);
    cds_list_for_each_entry_safe(queued, next, &channel->events, node) {
        if (queued->event.id != &id->id)
            continue;
        unqueue(queued);
        fake_delete(NULL, queued);
    }
    if (id->place.device)
        id->place.device->objects--;
    channel->ids--;
    cds_list_del(&id->node);
    fake_delete(NULL, id);
}

static struct fake_id *unread_request(struct rdma_cm_id *listener)
{
    struct cm_event *queued;

    cds_list_for_each_entry(queued, &channel_of(listener->channel)->events, node)
        if (queued->event.listen_id == listener)
            return fake_id_of(queued->event.id);
    return NULL;
}

int rdma_destroy_id(struct rdma_cm_id *id)
{
    FAKE_LOCKED;

    REQUIRE(!fake_id_of(id)->unacked, "rdma_destroy_id would wait for an acknowledgement");
    for (struct fake_id *request; (request = unread_request(id));)
        free_id(request);
    free_id(fake_id_of(id));
    return 0;
}

int rdma_set_option(struct rdma_cm_id *base, int level, int name, void *value, size_t size)
{
    FAKE_LOCKED;
    struct fake_id *id = fake_id_of(base);

    REQUIRE(level == RDMA_OPTION_ID && id->state < ID_ROUTE_KNOWN, "option %d comes late", name);
    if (name == RDMA_OPTION_ID_TOS && size == sizeof(uint8_t))
        id->tos = *(uint8_t *)value;
    else if (name == RDMA_OPTION_ID_AFONLY && size == sizeof(int))
        id->both_families = !*(int *)value;
    else
        return fake_errno(EINVAL);
    return 0;
}

static union ibv_gid gid_of(const struct sockaddr *address)
{
    union ibv_gid gid = {.raw = {[10] = 0xFF, [11] = 0xFF}};

    if (address->sa_family == AF_INET6)
        memcpy(gid.raw, &((const struct sockaddr_in6 *)address)->sin6_addr, 16);
    else
        memcpy(gid.raw + 12, &((const struct sockaddr_in *)address)->sin_addr, 4);
    return gid;
}

uint16_t *fake_port_of(struct sockaddr *address)
{
    return address->sa_family == AF_INET6 ? &((struct sockaddr_in6 *)address)->sin6_port
                                          : &((struct sockaddr_in *)address)->sin_port;
}

static void copy_address(struct sockaddr_storage *to, const struct sockaddr *from)
{
    memcpy(to, from,
           from->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in));
}

void fake_settle(struct fake_id *id, const struct fake_place *place)
{
    id->place = *place;
    id->id.verbs = &place->device->context;
    id->id.port_num = place->port;
    id->id.route.addr.addr.ibaddr.sgid = gid_of(&id->id.route.addr.src_addr);
    place->device->objects++;
}

static int check_port_is_free(const union ibv_gid *gid, bool wildcard, uint16_t port)
{
    const struct fake_id *other;

    cds_list_for_each_entry(other, &fake_ids, node) {
        if (other->port != port)
            continue;
        if (wildcard || !other->place.device)
            return EADDRNOTAVAIL;
        if (memcmp(gid->raw, other->id.route.addr.addr.ibaddr.sgid.raw, sizeof gid->raw) == 0)
            return EADDRINUSE;
    }
    return 0;
}

/* Port 0 takes no number here, so that tests can choose theirs freely. */
int rdma_bind_addr(struct rdma_cm_id *base, struct sockaddr *address)
{
    FAKE_LOCKED;
    struct fake_id *id = fake_id_of(base);
    union ibv_gid gid = gid_of(address);
    bool wildcard = !gid.global.subnet_prefix && !gid.global.interface_id;
    uint16_t port = *fake_port_of(address);
    struct fake_place place;

    REQUIRE(id->state == ID_IDLE, "an id is bound twice");
    if (!wildcard && !fake_locate(&gid, &place))
        return fake_errno(ENODEV);
    int error = port ? check_port_is_free(&gid, wildcard, port) : 0;
    if (error)
        return fake_errno(error);
    copy_address(&base->route.addr.src_storage, address);
    if (!wildcard)
        fake_settle(id, &place);
    id->port = port;
    id->state = ID_BOUND;
    return 0;
}

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
    FAKE_LOCKED;

    REQUIRE(fake_id_of(id)->state == ID_BOUND && backlog >= 0, "listening needs a bound id");
    fake_id_of(id)->state = ID_LISTENING;
    return 0;
}

int rdma_resolve_addr(struct rdma_cm_id *base, struct sockaddr *source,
                      struct sockaddr *destination, int timeout_ms)
{
    FAKE_LOCKED;
    struct fake_id *id = fake_id_of(base);
    union ibv_gid gid = gid_of(destination);
    struct fake_place place;

    REQUIRE(id->state == ID_BOUND && !source && timeout_ms > 0, "only bound ids resolve here");
    if (destination->sa_family != base->route.addr.src_addr.sa_family)
        return fake_errno(EINVAL);
    if (!fake_locate(&gid, &place) || place.device->ports[place.port].down) {
        fake_tell(id, RDMA_CM_EVENT_ADDR_ERROR, -ETIMEDOUT, NULL);
        return 0;
    }
    copy_address(&base->route.addr.dst_storage, destination);
    base->route.addr.addr.ibaddr.dgid = gid;
    id->state = ID_ADDRESS_KNOWN;
    fake_tell(id, RDMA_CM_EVENT_ADDR_RESOLVED, 0, NULL);
    return 0;
}

int rdma_resolve_route(struct rdma_cm_id *base, int timeout_ms)
{
    FAKE_LOCKED;
    struct fake_id *id = fake_id_of(base);

    REQUIRE(id->state == ID_ADDRESS_KNOWN && timeout_ms > 0, "a route needs an address");
    base->route.num_paths = 1;
    id->mtu = id->place.device->settings.mtu;
    id->state = ID_ROUTE_KNOWN;
    fake_tell(id, RDMA_CM_EVENT_ROUTE_RESOLVED, 0, NULL);
    return 0;
}
