/* Opens a channel and reads its events. Those that are the same for every user are handled here,
 * and the rest go to the user's handler.
 *
 * The thread that owns the channel reads them, because rdma_get_cm_event changes a queue pair's
 * state and must not race with its destruction. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>

#include "rds/rdma/connection.h"
#include "rds/socket/address_watch.h"

static bool read_event(struct cm_channel *channel, struct cm_event *copy)
{
    struct rdma_cm_event *event;

    if (rdma_get_cm_event(channel->events, &event) != 0)
        return false;

    const struct rdma_conn_param *param = &event->param.conn;

    *copy = (struct cm_event){
        .id = event->id,
        .connection = event->id->context,
        .type = event->event,
        .status = event->status,
        .read_depth = (uint8_t)min_u32(param->responder_resources, param->initiator_depth),
    };
    if (param->private_data) {
        copy->private_data_length = (uint8_t)min_u32(param->private_data_len, CM_PRIVATE_DATA_MAX);
        memcpy(copy->private_data, param->private_data, copy->private_data_length);
    }
    rdma_ack_cm_event(event);
    return true;
}

static void handle_route_event(struct cm_channel *channel, const struct cm_event *event)
{
    struct cm_connection *connection = event->connection;
    bool was_query =
        connection ? connection->querying_path : closed_ids_end_query(channel, event->id);

    if (connection) {
        connection->querying_path = false;
        channel->handlers->cm_event(channel, event);
    }
    if (was_query)
        path_query_ended(channel, event->status);
}

static void handle_event(struct cm_channel *channel, const struct cm_event *event)
{
    struct cm_connection *connection = event->connection;

    switch (event->type) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
        cm_read_port(connection);
        path_query_request(connection);
        return;
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
    case RDMA_CM_EVENT_ROUTE_ERROR:
        handle_route_event(channel, event);
        return;
    case RDMA_CM_EVENT_TIMEWAIT_EXIT:
        return;
    case RDMA_CM_EVENT_CONNECT_RESPONSE:
        if (connection)
            connection->read_depth = (uint8_t)min_u32(connection->read_depth, event->read_depth);
        break;
    default:
        break;
    }
    channel->handlers->cm_event(channel, event);
}

/* Handling an event can take milliseconds, since on some adapters each change to a queue pair is a
 * firmware command. So this handles only one, and the loop limits how many there are in a row
 * before it returns to the links that are already up. */
static void take_one_event(struct watch *watch, uint32_t epoll_events)
{
    struct cm_channel *channel = container_of(watch, struct cm_channel, watch);
    struct cm_event event;

    (void)epoll_events;
    if (read_event(channel, &event))
        handle_event(channel, &event);
}

static void take_address_change(struct watch *watch, uint32_t epoll_events)
{
    struct cm_channel *channel = container_of(watch, struct cm_channel, address_watch);

    (void)epoll_events;
    address_watch_drain(watch);
    channel->handlers->addresses_changed(channel);
}

void cm_channel_init(struct cm_channel *channel, struct loop *loop,
                     const struct cm_handlers *handlers)
{
    *channel =
        (struct cm_channel){.loop = loop, .handlers = handlers, .watch.ready = take_one_event};
    CDS_INIT_LIST_HEAD(&channel->posted_events);
    CDS_INIT_LIST_HEAD(&channel->awaiting_path_query);
    CDS_INIT_LIST_HEAD(&channel->closed_ids);
}

static int explain_no_channel(struct cause *cause, int error)
{
    if (error == EMFILE || error == ENFILE || error == ENOMEM)
        return explain_cause(cause, -error, URDS_REASON_RESOURCES, "cannot open rdma_cm: %s",
                             strerror(error));
    return explain_cause(cause, -ENODEV, URDS_REASON_DEVICE_GONE,
                         "this host has no usable RDMA device (rdma_cm: %s): check `rdma link`, "
                         "the module rdma_ucm and access to /dev/infiniband",
                         strerror(error));
}

int cm_channel_open(struct cm_channel *channel, struct cause *cause)
{
    if (channel->events)
        return 0;

    struct rdma_event_channel *events = rdma_create_event_channel();

    if (!events)
        return explain_no_channel(cause, errno);

    int result = fcntl(events->fd, F_SETFL, O_NONBLOCK) != 0
                     ? -errno
                     : loop_add(channel->loop, &channel->watch, WATCH_CONTROL, events->fd, EPOLLIN);

    if (result == 0)
        result = address_watch_open(channel->loop, &channel->address_watch, take_address_change);
    if (result < 0) {
        loop_remove(channel->loop, &channel->watch);
        rdma_destroy_event_channel(events);
        return explain_cause(cause, result, URDS_REASON_RESOURCES, "cannot watch rdma_cm: %s",
                             strerror(-result));
    }
    channel->events = events;
    return 0;
}

uint64_t cm_channel_tick(struct cm_channel *channel, uint64_t now)
{
    /* A query that was dropped with its device has made room for another, without an event. */
    path_queries_start(channel);
    return closed_ids_retry(channel, now);
}

void cm_channel_close(struct cm_channel *channel)
{
    if (!channel->events)
        return;
    closed_ids_destroy(channel, NULL);
    async_events_discard(channel);
    address_watch_close(channel->loop, &channel->address_watch);
    loop_remove(channel->loop, &channel->watch);
    rdma_destroy_event_channel(channel->events);
    channel->events = NULL;
}
