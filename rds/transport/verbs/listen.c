/* The endpoint's rdma_cm channel and listener, at open and after its device or address was away. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>

#include "rds/transport/verbs/internal.h"

static int open_channel(struct verbs *verbs, struct fault *fault)
{
    struct rdma_event_channel *channel = rdma_create_event_channel();
    int error = errno;

    if (!channel && (error == EMFILE || error == ENFILE || error == ENOMEM))
        return verbs_fault(fault, -error, URDS_REASON_RESOURCES, "cannot open rdma_cm: %s",
                           strerror(error));
    if (!channel)
        return verbs_fault(fault, -ENODEV, URDS_REASON_DEVICE_GONE,
                           "this host has no usable RDMA device (rdma_cm: %s): check `rdma link`, "
                           "the module rdma_ucm and access to /dev/infiniband",
                           strerror(error));
    verbs->channel_watch.ready = verbs_take_cm_events;
    int result = fcntl(channel->fd, F_SETFL, O_NONBLOCK) != 0
                     ? -errno
                     : loop_add(verbs->config.loop, &verbs->channel_watch, WATCH_CONTROL,
                                channel->fd, EPOLLIN);
    if (result < 0) {
        rdma_destroy_event_channel(channel);
        return verbs_fault(fault, result, URDS_REASON_RESOURCES, "cannot watch rdma_cm: %s",
                           strerror(-result));
    }
    verbs->channel = channel;
    return 0;
}

int verbs_bind(struct verbs *verbs, const struct urds_addr *addr, struct rdma_cm_id **bound)
{
    struct sockaddr_storage address;
    struct rdma_cm_id *id;
    int one_family = 0;

    if (rdma_create_id(verbs->channel, &id, NULL, RDMA_PS_TCP) != 0)
        return -errno;
    urds_addr_to_sockaddr(addr, &address);
    if ((IN6_IS_ADDR_UNSPECIFIED(&addr->ip) &&
         rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &one_family,
                         sizeof one_family) != 0) ||
        rdma_bind_addr(id, (struct sockaddr *)&address) != 0) {
        int error = errno;
        rdma_destroy_id(id);
        return -error;
    }
    *bound = id;
    return 0;
}

static int explain_no_device(const struct verbs *verbs, struct fault *fault)
{
    char text[URDS_ADDR_TEXT];

    return verbs_fault(fault, -ENODEV, URDS_REASON_DEVICE_GONE,
                       "%s does not belong to an RDMA device: `rds-info --devices` lists the "
                       "addresses that do",
                       urds_addr_host(&verbs->config.local, text));
}

/* The tick releases them: they would double the locked memory once an address has moved. */
static void abandon_former_homes(struct verbs *verbs, const struct ibv_context *home)
{
    for (struct device *device = verbs->devices; device; device = device->next) {
        if (device->context != home && device->link_count == 0)
            device->lost = true;
    }
}

static int explain_homeless(struct verbs *verbs, int code, struct fault *fault)
{
    const struct urds_addr *local = &verbs->config.local;
    char text[URDS_ADDR_TEXT];

    urds_addr_host(local, text);
    if (verbs->home.port && !verbs->devices)
        return verbs_fault(fault, -ENETDOWN, URDS_REASON_DEVICE_GONE,
                           "%s is gone, and no other RDMA device has %s", verbs->home.device, text);
    if (verbs->home.port)
        return verbs_fault(fault, -ENETDOWN, URDS_REASON_PORT_DOWN,
                           "%s port %u has lost the address %s", verbs->home.device,
                           verbs->home.port, text);
    if (code != -ENODEV && code != -EADDRNOTAVAIL)
        return verbs_fault(fault, code, URDS_REASON_RESOURCES, "rdma_cm cannot bind %s: %s", text,
                           strerror(-code));
    if (verbs_interface_has_rdma(local))
        return verbs_fault(fault, -ENETDOWN, URDS_REASON_PORT_DOWN,
                           "the RDMA port of %s is down, or has no GID for the address: check "
                           "`rdma link` and `ip address`",
                           text);
    if (code == -EADDRNOTAVAIL)
        return verbs_fault(fault, code, URDS_REASON_PORT_DOWN,
                           "%s is not a usable address of this host: check `ip address`", text);
    return explain_no_device(verbs, fault);
}

/* Asks with port 0, since a loopback address would clash with every listener on the real port. */
static int find_home(struct verbs *verbs, struct fault *fault)
{
    struct urds_addr local = verbs->config.local;
    struct rdma_cm_id *probe = NULL;
    struct device *device;

    local.port = 0;
    int result = verbs_bind(verbs, &local, &probe);
    if (!probe)
        return explain_homeless(verbs, result, fault);
    result = probe->verbs ? verbs_device_for(verbs, probe, &device, fault)
                          : explain_no_device(verbs, fault);
    if (result == 0) {
        const struct rdma_cm_id *listener = verbs->listener;
        if (listener && (listener->verbs != probe->verbs || listener->port_num != probe->port_num))
            verbs_stop_listening(verbs);
        abandon_former_homes(verbs, probe->verbs);
        verbs_describe_id(probe, 0, &verbs->home);
    }
    rdma_destroy_id(probe);
    return result;
}

static int start_listening(struct verbs *verbs, struct fault *fault)
{
    char text[URDS_ADDR_TEXT];
    int result = verbs_bind(verbs, &verbs->config.local, &verbs->listener);

    if (result == 0 && rdma_listen(verbs->listener, LISTEN_BACKLOG) != 0) {
        result = -errno;
        verbs_stop_listening(verbs);
    }
    if (result == 0)
        return 0;
    urds_addr_text(&verbs->config.local, text);
    /* The second is what rdma_cm says when one of the two listeners is a wildcard. */
    if (result == -EADDRINUSE || result == -EADDRNOTAVAIL)
        return verbs_fault(fault, -EADDRINUSE, URDS_REASON_RESOURCES,
                           "%s is in use over RDMA: choose another port, or find its owner with "
                           "`rdma resource show cm_id`",
                           text);
    return verbs_fault(fault, result == -ENODEV ? -ENETDOWN : result, URDS_REASON_RESOURCES,
                       "cannot listen on %s over RDMA: %s", text, strerror(-result));
}

int verbs_listen(struct verbs *verbs, struct fault *fault)
{
    int result = 0;

    if (verbs->listener && !verbs->listener_in_doubt)
        return 0;
    if (!verbs->channel)
        result = open_channel(verbs, fault);
    if (result == 0 && !verbs->config.wildcard)
        result = find_home(verbs, fault);
    if (result < 0)
        return result;
    verbs->listener_in_doubt = false;
    return verbs->listener ? 0 : start_listening(verbs, fault);
}

void verbs_stop_listening(struct verbs *verbs)
{
    if (verbs->listener)
        rdma_destroy_id(verbs->listener);
    verbs->listener = NULL;
}
