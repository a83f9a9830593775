/* The gateway's hold on each RDMA device. As in the verbs transport, and for its reasons, the
 * context is our own and librdmacm's only names the device. */
#include <errno.h>
#include <stdlib.h>

#include "rds/gateway/rc.h"

static void free_device(struct rc_device *device)
{
    if (device->pd)
        ibv_dealloc_pd(device->pd);
    if (device->context)
        ibv_close_device(device->context);
    if (device->anchor)
        rdma_destroy_id(device->anchor);
    cds_list_del(&device->node);
    free(device);
}

static struct rc_device *open_device(struct urds_gateway *gateway, struct ibv_context *name)
{
    struct rc_device *device = calloc(1, sizeof(*device));
    struct ibv_device_attr attr;

    if (!device)
        return NULL;
    cds_list_add(&device->node, &gateway->devices);
    device->name = name;
    device->context = ibv_open_device(name->device);
    device->pd = device->context ? ibv_alloc_pd(device->context) : NULL;
    if (!device->pd || (errno = ibv_query_device(device->context, &attr))) {
        int error = errno;

        free_device(device);
        errno = error;
        return NULL;
    }
    device->read_depth = verbs_read_depth(&attr);
    return device;
}

static struct rc_device *find_device(struct urds_gateway *gateway, const struct ibv_context *name)
{
    struct rc_device *device;

    cds_list_for_each_entry(device, &gateway->devices, node)
        if (device->name == name)
            return device;
    return NULL;
}

struct rc_device *rc_device_for(struct urds_gateway *gateway, const struct rdma_cm_id *id,
                                const struct urds_addr *local)
{
    struct rc_device *device = find_device(gateway, id->verbs);

    if (!device)
        device = open_device(gateway, id->verbs);
    if (device && !device->anchor)
        rc_bind(gateway, local, &device->anchor);
    return device;
}

/* The device cannot go until every id on it is destroyed, and every context closed. */
void rc_lose_device(struct urds_gateway *gateway, struct ibv_context *name)
{
    struct rc_device *device = find_device(gateway, name);
    struct gw_connection *connection;
    struct gw_client *client;

    verbs_sever(name);
    cds_list_for_each_entry(connection, &gateway->connections, all) {
        const struct rc_link *link = connection->link && connection->route.transport == &gw_rc
                                         ? rc_link_of(connection->link)
                                         : NULL;

        if (link && link->id && link->id->verbs == name) {
            gw_link_fail(connection->link, URDS_REASON_DEVICE_GONE, "%s was removed",
                         verbs_device_name(name));
            gw_link_close_failed(connection);
        }
    }
    cds_list_for_each_entry(client, &gateway->clients, all)
        if (client->device == device)
            gw_regions_close(client);
    for (size_t i = 0; i < COUNT_OF(gateway->rc_listeners); i++) {
        if (gateway->rc_listeners[i] && gateway->rc_listeners[i]->verbs == name) {
            rdma_destroy_id(gateway->rc_listeners[i]);
            gateway->rc_listeners[i] = NULL;
            gateway->relisten_at = gateway->now;
        }
    }
    if (device)
        free_device(device);
}

void rc_free_devices(struct urds_gateway *gateway)
{
    struct rc_device *device, *next;

    cds_list_for_each_entry_safe(device, next, &gateway->devices, node)
        free_device(device);
}
