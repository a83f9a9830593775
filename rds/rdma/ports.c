#include "rds/rdma/ports.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "rds/base/error.h"

bool host_awaits_first_device(void)
{
    struct ibv_device **list = ibv_get_device_list(NULL);
    bool awaits = list && !list[0];

    if (list)
        ibv_free_device_list(list);
    return awaits;
}

int host_check_pinned_device(const struct device_pin *pin)
{
    struct ibv_device **list = ibv_get_device_list(NULL);
    const struct ibv_device *found = NULL;
    struct cause cause;
    char names[200] = "";
    int result = 0;

    for (size_t i = 0; list && list[i]; i++) {
        size_t used = strlen(names);

        snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", list[i]->name);
        if (strcmp(list[i]->name, pin->name) == 0)
            found = list[i];
    }
    if (!found)
        result = explain(-ENXIO, "there is no RDMA device %s: this host has %s", pin->name,
                         names[0] ? names : "none");
    else if (device_check_supported(found, &cause) < 0)
        result = explain(-ENXIO, "%s", cause.detail);
    if (list)
        ibv_free_device_list(list);
    return result;
}

/* On iWARP the kernel moves a queue pair through its states itself, and the accepting side may not
 * send first. EFA and usNIC have neither RC queue pairs nor rdma_cm. */
int device_check_supported(const struct ibv_device *device, struct cause *cause)
{
    if (device->transport_type == IBV_TRANSPORT_IB)
        return 0;
    return explain_cause(cause, -ENODEV, URDS_REASON_DEVICE_GONE,
                         "%s is %s, which urds cannot use: use an InfiniBand or RoCE port, or the "
                         "tcp transport",
                         device->name,
                         device->transport_type == IBV_TRANSPORT_IWARP
                             ? "an iWARP device"
                             : "a device without RC queue pairs, such as EFA");
}

/* If the host has devices and we can use none of them, that is the more useful thing to say. */
int explain_no_device(struct cause *cause, const struct urds_addr *local)
{
    struct ibv_device **list = ibv_get_device_list(NULL);
    bool all_unsupported = list && list[0];
    char text[URDS_ADDR_TEXT];

    for (size_t i = 0; all_unsupported && list[i]; i++)
        all_unsupported = device_check_supported(list[i], cause) < 0;
    if (list)
        ibv_free_device_list(list);
    if (all_unsupported)
        return -ENODEV;
    return explain_cause(cause, -ENODEV, URDS_REASON_DEVICE_GONE,
                         "%s does not belong to an RDMA device: `rds-info --devices` lists the "
                         "addresses that do",
                         urds_addr_host(local, text));
}

struct ibv_port_attr id_query_port(const struct rdma_cm_id *id)
{
    struct ibv_port_attr attr;

    return ibv_query_port(id->verbs, id->port_num, &attr) == 0 ? attr : (struct ibv_port_attr){0};
}

/* Both fields have one bit set. The tables are in the order of the bits. */
uint32_t id_port_gbps(const struct rdma_cm_id *id)
{
    static const uint8_t lanes[8] = {1, 4, 8, 12, 2};
    static const uint8_t lane_gbps[8] = {2, 4, 8, 10, 14, 25, 50, 100};
    const struct ibv_port_attr attr = id_query_port(id);

    if (attr.state != IBV_PORT_ACTIVE || !attr.active_width || !attr.active_speed)
        return 0;
    return (uint32_t)lanes[__builtin_ctz(attr.active_width)] *
           lane_gbps[__builtin_ctz(attr.active_speed)];
}

int id_check_port(const struct rdma_cm_id *id, struct cause *cause)
{
    enum ibv_port_state state = id->verbs ? id_query_port(id).state : IBV_PORT_NOP;

    if (state == IBV_PORT_NOP || state == IBV_PORT_ACTIVE || state == IBV_PORT_ACTIVE_DEFER)
        return 0;
    return explain_cause(
        cause, -ENETDOWN, URDS_REASON_PORT_DOWN, "%s port %u is %s", context_name(id->verbs),
        id->port_num, state == IBV_PORT_DOWN ? "down" : "not active: is a subnet manager running?");
}

void id_describe(const struct rdma_cm_id *id, uint8_t mtu, struct urds_path *path)
{
    const struct rdma_ib_addr *gids = &id->route.addr.addr.ibaddr;

    snprintf(path->device, sizeof path->device, "%s", context_name(id->verbs));
    path->port = id->port_num;
    memcpy(&path->gid, &gids->sgid, sizeof path->gid);
    if (id->route.num_paths)
        memcpy(&path->peer_gid, &gids->dgid, sizeof path->peer_gid);
    if (!mtu)
        mtu = (uint8_t)id_query_port(id).active_mtu;
    path->mtu = mtu >= IBV_MTU_256 && mtu <= IBV_MTU_4096 ? 128U << mtu : 0;
}
