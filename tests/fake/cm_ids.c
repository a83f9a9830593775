/* The fake connection manager: channels, events and ids. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "tests/fake/cm.h"

struct fake_cm_channel {
    struct rdma_event_channel channel;
    struct cds_list_head events;
    struct fake_signal signal;
    unsigned ids;
};

struct fake_cm_event {
    struct rdma_cm_event event;
    struct cds_list_head node;
    uint8_t data[196];
};

static struct fake_cm_channel *channel_of(struct rdma_event_channel *channel)
{
    return container_of(channel, struct fake_cm_channel, channel);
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
    struct fake_signal signal;
    int fd = fake_errno(ENODEV);

    cds_list_for_each_entry(device, &fake->devices, node)
        if (!device->removed && fd < 0)
            fd = fake_signal_open(&signal);
    if (fd < 0)
        return NULL;
    struct fake_cm_channel *channel = fake_new(NULL, sizeof *channel);
    channel->channel.fd = fd;
    channel->signal = signal;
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

struct rdma_cm_event *fake_queue_event(struct fake_id *id, enum rdma_cm_event_type type, int status,
                                       const struct fake_private_data *data)
{
    struct fake_cm_event *queued = fake_new(NULL, sizeof *queued);

    queued->event = (struct rdma_cm_event){.id = &id->id, .event = type, .status = status};
    if (data) {
        REQUIRE(data->length <= data->padded, "%u bytes of private data are too many",
                data->length);
        if (data->length)
            memcpy(queued->data, data->bytes, data->length);
        queued->event.param.conn = id->peer_param;
        queued->event.param.conn.private_data = queued->data;
        queued->event.param.conn.private_data_len = data->padded;
    }
    cds_list_add_tail(&queued->node, &channel_of(id->id.channel)->events);
    fake_signal_raise(&channel_of(id->id.channel)->signal);
    return &queued->event;
}

/* A request is acknowledged to its listener. */
static struct fake_id *id_awaiting_ack(const struct rdma_cm_event *event)
{
    return fake_id_of(event->listen_id ? event->listen_id : event->id);
}

static void unqueue(struct fake_cm_event *queued)
{
    cds_list_del(&queued->node);
    fake_signal_lower(&channel_of(queued->event.id->channel)->signal);
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
    FAKE_LOCKED;
    struct cds_list_head *events = &channel_of(channel)->events;

    fake_require_nonblocking(channel->fd);
    if (cds_list_empty(events))
        return fake_errno(EAGAIN);
    struct fake_cm_event *queued = cds_list_first_entry(events, struct fake_cm_event, node);
    unqueue(queued);
    id_awaiting_ack(&queued->event)->unacked++;
    /* librdmacm learns an id's device only from these two events, or from rdma_bind_addr. */
    if (queued->event.event == RDMA_CM_EVENT_ADDR_RESOLVED ||
        queued->event.event == RDMA_CM_EVENT_CONNECT_REQUEST)
        queued->event.id->verbs = fake_cm_context(fake_id_of(queued->event.id)->place.device);
    *event = &queued->event;
    return 0;
}

int rdma_ack_cm_event(struct rdma_cm_event *event)
{
    FAKE_LOCKED;

    id_awaiting_ack(event)->unacked--;
    fake_delete(NULL, event);
    return 0;
}

void fake_cm_announce_removal(struct fake_device *device)
{
    struct fake_id *id;

    cds_list_for_each_entry(id, &fake->ids, node)
        if (id->place.device == device)
            fake_queue_event(id, RDMA_CM_EVENT_DEVICE_REMOVAL, 0, NULL);
}

struct fake_id *fake_new_id(struct rdma_event_channel *channel, void *context)
{
    struct fake_id *id = fake_new(NULL, sizeof *id);

    id->id.channel = channel;
    id->id.context = context;
    channel_of(channel)->ids++;
    cds_list_add(&id->node, &fake->ids);
    return id;
}

int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context,
                   enum rdma_port_space space)
{
    FAKE_LOCKED;

    REQUIRE(channel && (space == RDMA_PS_TCP || space == RDMA_PS_UDP),
            "only asynchronous ids for RC and UD are modelled");
    *id = &fake_new_id(channel, context)->id;
    (*id)->ps = space;
    return 0;
}

static void free_id(struct fake_id *id)
{
    struct fake_cm_channel *channel = channel_of(id->id.channel);
    struct fake_cm_event *queued, *next;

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
    struct fake_cm_event *queued;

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

    REQUIRE(level == RDMA_OPTION_ID && id->state <= ID_ADDRESS_KNOWN, "option %d comes late", name);
    if (name == RDMA_OPTION_ID_TOS && size == sizeof(uint8_t))
        id->tos = *(uint8_t *)value;
    else if (name == RDMA_OPTION_ID_AFONLY && size == sizeof(int))
        id->both_families = !*(int *)value;
    else
        return fake_errno(EINVAL);
    return 0;
}

union ibv_gid fake_address_of(const struct sockaddr *address)
{
    union ibv_gid gid = {.raw = {[10] = 0xFF, [11] = 0xFF}};

    if (address->sa_family == AF_INET6)
        memcpy(gid.raw, &((const struct sockaddr_in6 *)address)->sin6_addr, 16);
    else
        memcpy(gid.raw + 12, &((const struct sockaddr_in *)address)->sin_addr, 4);
    return gid;
}

bool fake_same_address(const struct sockaddr *a, const struct sockaddr *b)
{
    const union ibv_gid first = fake_address_of(a), second = fake_address_of(b);

    return memcmp(first.raw, second.raw, sizeof first.raw) == 0;
}

uint16_t *fake_port_of(struct sockaddr *address)
{
    return address->sa_family == AF_INET6 ? &((struct sockaddr_in6 *)address)->sin6_port
                                          : &((struct sockaddr_in *)address)->sin_port;
}

void fake_attach_id(struct fake_id *id, const struct fake_place *place)
{
    id->place = *place;
    id->id.port_num = place->port;
    id->id.route.addr.addr.ibaddr.sgid = fake_gid_at(place);
    place->device->objects++;
}
