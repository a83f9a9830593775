/* The RDMA devices that the gateway uses, and what it does when they or their ports fail.
 *
 * When a device is removed, its links close and its keys die. Endpoints carry on once a device
 * has their address again. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "rds/gateway/rc.h"

static void close_device(struct rc_device *device, bool removed)
{
    adapter_close(&device->adapter, removed);
    cds_list_del(&device->node);
    free(device);
}

static struct rc_device *find_device(struct urds_gateway *gateway,
                                     const struct ibv_context *cm_context)
{
    struct rc_device *device;

    cds_list_for_each_entry(device, &gateway->devices, node)
        if (device->adapter.cm_context == cm_context)
            return device;
    return NULL;
}

struct rc_device *rc_device_for(struct urds_gateway *gateway, const struct rdma_cm_id *id,
                                struct cause *cause)
{
    struct rc_device *device = find_device(gateway, id->verbs);

    if (device)
        return device;
    device = calloc(1, sizeof(*device));
    if (!device) {
        explain_cause(cause, -ENOMEM, URDS_REASON_RESOURCES, "the gateway is out of memory");
        return NULL;
    }
    cds_list_add(&device->node, &gateway->devices);
    if (adapter_open(&device->adapter, &gateway->channel, id, cause) == 0)
        return device;
    close_device(device, false);
    return NULL;
}

void rc_close_devices(struct urds_gateway *gateway)
{
    struct rc_device *device, *next;

    cds_list_for_each_entry_safe(device, next, &gateway->devices, node)
        close_device(device, false);
}

/* The connection's link, if it is a queue pair on that device. */
static struct rc_link *link_on(const struct gw_connection *connection,
                               const struct ibv_context *cm_context)
{
    if (!connection->link || connection->route.transport != &gw_rc)
        return NULL;

    struct rc_link *link = rc_link_of(connection->link);

    return cm_runs_on(&link->cm, cm_context) ? link : NULL;
}

static void stop_listening_on(struct urds_gateway *gateway, const struct ibv_context *cm_context)
{
    for (size_t i = 0; i < COUNT_OF(gateway->rc_listeners); i++) {
        if (gateway->rc_listeners[i] && gateway->rc_listeners[i]->verbs == cm_context) {
            cm_destroy_id(&gateway->rc_listeners[i]);
            gateway->relisten_at = gateway->now;
        }
    }
}

/* A removal cannot finish until every id on the device is destroyed and every context closed. */
void rc_lose_device(struct urds_gateway *gateway, struct ibv_context *cm_context, bool removed,
                    const char *words)
{
    struct rc_device *device = find_device(gateway, cm_context);
    struct gw_connection *connection;
    struct gw_client *client;

    cds_list_for_each_entry(connection, &gateway->connections, all) {
        if (link_on(connection, cm_context)) {
            gw_link_fail(connection->link, URDS_REASON_DEVICE_GONE, "%s %s",
                         context_name(cm_context), words);
            gw_link_close_failed(connection);
        }
    }
    cds_list_for_each_entry(client, &gateway->clients, all)
        if (client->device == device)
            gw_regions_close(client);
    if (removed)
        closed_ids_destroy(&gateway->channel, cm_context);
    stop_listening_on(gateway, cm_context);
    if (device)
        close_device(device, removed);
}

static void apply_to_link(struct rc_link *link, const struct async_event *event)
{
    char text[ASYNC_EVENT_TEXT];
    struct cause cause;

    if (cm_apply_async_event(&link->cm, event, &cause) < 0) {
        rc_fail(link, &cause);
    } else if (event->type == IBV_EVENT_CQ_ERR &&
               (event->queue == link->send_cq || event->queue == link->receive_cq)) {
        gw_link_fail(&link->base, URDS_REASON_TRANSFER, "a completion queue failed (%s)",
                     async_event_text(event, text));
    }
}

void rc_addresses_changed(struct cm_channel *channel)
{
    struct urds_gateway *gateway = container_of(channel, struct urds_gateway, channel);

    gateway->follow_addresses_at = gateway->deadline = 0;
}

void rc_handle_async_event(struct cm_channel *channel, const struct async_event *event)
{
    struct urds_gateway *gateway = container_of(channel, struct urds_gateway, channel);
    char text[ASYNC_EVENT_TEXT], words[ASYNC_EVENT_TEXT + 16];
    struct gw_connection *connection;

    if (!find_device(gateway, event->cm_context))
        return;
    if (event->type == IBV_EVENT_GID_CHANGE)
        rc_addresses_changed(channel);
    if (event->type == IBV_EVENT_DEVICE_FATAL) {
        snprintf(words, sizeof(words), "failed (%s)", async_event_text(event, text));
        rc_lose_device(gateway, event->cm_context, false, words);
        return;
    }
    cds_list_for_each_entry(connection, &gateway->connections, all) {
        struct rc_link *link = link_on(connection, event->cm_context);

        if (link)
            apply_to_link(link, event);
    }
}
