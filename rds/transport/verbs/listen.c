/* The endpoint's listener: at open, and again after its device or address has been missing.
 *
 * On a port that is down the endpoint opens, and its dials fail. One that is bound to one address
 * looks for its port again after a GID change, an ADDR_CHANGE event, or a change of address on
 * netlink. A wildcard one takes a device's resources when the first dial arrives there, and if it
 * cannot, it sends its reason to the dialler. */
#include <errno.h>
#include <string.h>

#include "rds/rdma/lookup.h"
#include "rds/transport/verbs/internal.h"

static int explain_lost_address(const struct verbs *verbs, struct cause *cause)
{
    const struct urds_path *port = &verbs->bound_port;
    char text[URDS_ADDR_TEXT];

    urds_addr_host(&verbs->config.local, text);
    if (!verbs->devices)
        return explain_cause(cause, -ENETDOWN, URDS_REASON_DEVICE_GONE,
                             "%s is gone, and no other RDMA device has %s", port->device, text);
    return explain_cause(cause, -ENETDOWN, URDS_REASON_PORT_DOWN,
                         "%s port %u has lost the address %s", port->device, port->port, text);
}

/* Only -ENODEV lets `auto` go on without verbs, so a port that is merely down must not give it. */
static int explain_bind_failure(const struct verbs *verbs, int code, struct cause *cause)
{
    const struct urds_addr *local = &verbs->config.local;
    char text[URDS_ADDR_TEXT];

    urds_addr_host(local, text);
    if (code != -ENODEV && code != -EADDRNOTAVAIL)
        return explain_cause(cause, code, URDS_REASON_RESOURCES, "rdma_cm cannot bind %s: %s", text,
                             strerror(-code));
    if (verbs->bound_port.port)
        return explain_lost_address(verbs, cause);
    if (address_find_port(local, NULL) == ADDRESS_RDMA)
        return explain_cause(cause, -ENETDOWN, URDS_REASON_PORT_DOWN,
                             "the RDMA port of %s is down, or has no GID for the address: check "
                             "`rdma link` and `ip address`",
                             text);
    if (code == -EADDRNOTAVAIL)
        return explain_cause(cause, code, URDS_REASON_PORT_DOWN,
                             "%s is not a usable address of this host: check `ip address`", text);
    return explain_no_device(cause, local);
}

/* A link on the old port may still work, but it could not use keys that the new device gives. */
static void leave_old_port(struct verbs *verbs, const struct rdma_cm_id *probe)
{
    struct verbs_link *link;
    struct cause cause;
    char text[URDS_ADDR_TEXT];

    explain_cause(&cause, -ENETDOWN, URDS_REASON_PORT_DOWN, "%s has moved to %s port %u",
                  urds_addr_host(&verbs->config.local, text), context_name(probe->verbs),
                  probe->port_num);
    cds_list_for_each_entry(link, &verbs->links, node)
        if (link->cm.id && link->cm.id->verbs && !ids_share_port(link->cm.id, probe))
            verbs_fail(link, &cause);
    cm_destroy_id(&verbs->listener);
}

static int use_port_of(struct verbs *verbs, const struct rdma_cm_id *probe, struct cause *cause)
{
    struct device *current;

    if (verbs->listener && !ids_share_port(verbs->listener, probe))
        leave_old_port(verbs, probe);
    verbs_size_endpoint(verbs, probe);

    int result = verbs_device_for(verbs, probe, &current, cause);

    if (result < 0)
        return result;
    /* The next tick frees the buffers and the keys on the other devices. */
    for (struct device *device = verbs->devices; device; device = device->next)
        device->lost |= device != current;
    id_describe(probe, 0, &verbs->bound_port);
    return 0;
}

/* Asks rdma_cm which port has our address. The trial bind uses port number 0, because a loopback
 * address would clash with every other listener on our real number. */
static int find_port(struct verbs *verbs, struct cause *cause)
{
    struct urds_addr local = verbs->config.local;
    struct rdma_cm_id *probe = NULL;

    local.port = 0;

    int result = cm_bind(&verbs->channel, &local, &probe);

    if (!probe)
        return explain_bind_failure(verbs, result, cause);
    result = probe->verbs ? use_port_of(verbs, probe, cause) : explain_no_device(cause, &local);
    cm_destroy_id(&probe);
    return result;
}

static int start_listening(struct verbs *verbs, struct cause *cause)
{
    char text[URDS_ADDR_TEXT];
    int result = cm_listen(&verbs->channel, &verbs->config.local, true, &verbs->listener);

    if (result == 0)
        return 0;
    urds_addr_text(&verbs->config.local, text);
    /* rdma_cm gives the second code when either of the two listeners is a wildcard. */
    if (result == -EADDRINUSE || result == -EADDRNOTAVAIL)
        return explain_cause(cause, -EADDRINUSE, URDS_REASON_RESOURCES,
                             "%s is in use over RDMA: choose another port, or find its owner with "
                             "`rdma resource show cm_id`",
                             text);
    return explain_cause(cause, result == -ENODEV ? -ENETDOWN : result, URDS_REASON_RESOURCES,
                         "cannot listen on %s over RDMA: %s", text, strerror(-result));
}

int verbs_listen(struct verbs *verbs, struct cause *cause)
{
    if (verbs->listener && !verbs->address_may_have_moved)
        return 0;

    int result = cm_channel_open(&verbs->channel, cause);

    if (result == 0 && !verbs->config.wildcard)
        result = find_port(verbs, cause);
    if (result < 0)
        return result;
    verbs->address_may_have_moved = false;
    return verbs->listener ? 0 : start_listening(verbs, cause);
}

void verbs_follow_address(struct cm_channel *channel)
{
    struct verbs *verbs = container_of(channel, struct verbs, channel);
    struct cause cause;

    if (verbs->config.wildcard)
        return;
    verbs->address_may_have_moved = true;
    if (verbs_listen(verbs, &cause) == 0)
        return;
    /* The new device may need the locked memory that the old one holds until its links close. If
     * this fails too, the tick keeps trying. */
    links_close_failed(&verbs->base);
    verbs_listen(verbs, &cause);
}
