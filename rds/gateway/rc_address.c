/* Follows an address that has moved to another RDMA port. Dials find the new port by themselves,
 * but a listener that is bound to the address, and the clients' regions, must be moved. */
#include "rds/gateway/rc.h"

/* The GID table lags behind the addresses, so an address may for a moment have no port. */
#define RETRY_INTERVAL (250 * MILLISECOND)

/* Returns an id on the port that has the address now, or NULL. */
static struct rdma_cm_id *find_port(struct urds_gateway *gateway, struct urds_addr addr)
{
    struct rdma_cm_id *probe = NULL;

    addr.port = 0;
    if (cm_bind(&gateway->channel, &addr, &probe) == 0 && !probe->verbs)
        cm_destroy_id(&probe);
    return probe;
}

/* This and move_client return false if the address has no port now. */
static bool move_listener(struct urds_gateway *gateway)
{
    struct rdma_cm_id **listener = &gateway->rc_listeners[urds_addr_is_ipv4(&gateway->attr.local)];

    if (!*listener || !(*listener)->verbs)
        return true;

    struct rdma_cm_id *probe = find_port(gateway, gateway->attr.local);

    if (!probe)
        return false;
    if (!ids_share_port(*listener, probe)) {
        cm_destroy_id(listener);
        gateway->relisten_at = gateway->now;
    }
    cm_destroy_id(&probe);
    return true;
}

/* A link on the old port may still work, but it could not use keys that the new device gives. */
static void fail_links_on_other_ports(const struct gw_client *client,
                                      const struct rdma_cm_id *probe)
{
    struct gw_connection *connection;
    char text[URDS_ADDR_TEXT];

    cds_list_for_each_entry(connection, &client->gateway->connections, all) {
        if (!connection->link || connection->route.transport != &gw_rc ||
            !IN6_ARE_ADDR_EQUAL(&connection->route.local.ip, &client->local.ip))
            continue;

        const struct rdma_cm_id *id = rc_link_of(connection->link)->cm.id;

        if (id && id->verbs && !ids_share_port(id, probe))
            gw_link_fail(connection->link, URDS_REASON_PORT_DOWN, "%s has moved to %s port %u",
                         urds_addr_host(&client->local, text), context_name(probe->verbs),
                         probe->port_num);
    }
}

static bool move_client(struct gw_client *client)
{
    if (!client->device)
        return true;

    struct rdma_cm_id *probe = find_port(client->gateway, client->local);

    if (!probe)
        return false;

    bool same_device = client->device->adapter.cm_context == probe->verbs;

    if (!same_device || client->path.port != probe->port_num) {
        fail_links_on_other_ports(client, probe);
        id_describe(probe, 0, &client->path);
    }
    if (!same_device) {
        gw_regions_close(client);
        gw_regions_open(client);
    }
    cm_destroy_id(&probe);
    return true;
}

uint64_t rc_follow_addresses(struct urds_gateway *gateway)
{
    bool all_found = move_listener(gateway);
    struct gw_client *client;

    cds_list_for_each_entry(client, &gateway->clients, all)
        all_found &= move_client(client);
    return all_found ? NEVER : gateway->now + RETRY_INTERVAL;
}
