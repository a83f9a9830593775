/* Questions about devices, ports and the addresses on them. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "rds/base/error.h"
#include "rds/base/interfaces.h"
#include "rds/transport/verbs/internal.h"

int verbs_check_pin_exists(const struct device_pin *pin)
{
    struct ibv_device **list = ibv_get_device_list(NULL);
    char names[200] = "";
    bool found = false;

    for (size_t i = 0; list && list[i]; i++) {
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", list[i]->name);
        found |= strcmp(list[i]->name, pin->name) == 0;
    }
    if (list)
        ibv_free_device_list(list);
    if (found)
        return 0;
    return explain(-ENXIO, "there is no RDMA device %s: this host has %s", pin->name,
                   names[0] ? names : "none");
}

int verbs_check_pin(const struct verbs *verbs, const struct rdma_cm_id *id, struct fault *fault)
{
    const struct device_pin *pin = &verbs->pin;
    const char *name = verbs_device_name(id->verbs);
    char text[URDS_ADDR_TEXT], port[16] = "";
    struct urds_addr local = {0};

    if (device_pin_allows(pin, name, id->port_num))
        return 0;
    if (pin->port)
        snprintf(port, sizeof port, ":%u", pin->port);
    urds_addr_from_sockaddr(&local, &id->route.addr.src_addr);
    return verbs_fault(fault, -ENXIO, URDS_REASON_PORT_DOWN,
                       "%s belongs to %s:%u, not to %s%s: name that device, or use another address",
                       urds_addr_host(&local, text), name, id->port_num, pin->name, port);
}

bool verbs_awaits_first_device(void)
{
    struct ibv_device **list = ibv_get_device_list(NULL);
    bool awaits = list && !list[0];

    if (list)
        ibv_free_device_list(list);
    return awaits;
}

static bool port_serves(struct ibv_context *context, uint8_t port, unsigned interface)
{
    struct ibv_port_attr attr;
    struct ibv_gid_entry entry;

    if (ibv_query_port(context, port, &attr) != 0)
        return false;
    for (uint32_t i = 0; i < (uint32_t)attr.gid_tbl_len; i++)
        if (ibv_query_gid_ex(context, port, i, &entry, 0) == 0 && entry.ndev_ifindex == interface)
            return true;
    return false;
}

/* With a context of our own, since librdmacm would keep one open for good. */
static bool device_serves(struct ibv_device *device, unsigned interface)
{
    struct ibv_context *context = ibv_open_device(device);
    struct ibv_device_attr attr;
    bool serves = false;

    if (!context)
        return false;
    if (ibv_query_device(context, &attr) == 0)
        for (unsigned port = 1; port <= attr.phys_port_cnt && !serves; port++)
            serves = port_serves(context, (uint8_t)port, interface);
    ibv_close_device(context);
    return serves;
}

bool verbs_interface_has_rdma(const struct urds_addr *addr)
{
    bool has_rdma;
    unsigned interface = addr_find_interface(addr, &has_rdma);

    if (!interface || has_rdma)
        return has_rdma;
    struct ibv_device **list = ibv_get_device_list(NULL);
    if (!list)
        return false;
    for (size_t i = 0; list[i] && !has_rdma; i++)
        has_rdma = device_serves(list[i], interface);
    ibv_free_device_list(list);
    return has_rdma;
}

/* The addresses of an incoming request have no scope. */
void verbs_id_address(const struct verbs *verbs, struct rdma_cm_id *id, const struct sockaddr *from,
                      struct urds_addr *addr)
{
    struct urds_addr local = {0};
    bool is_infiniband;

    *addr = local;
    urds_addr_from_sockaddr(addr, from);
    addr->port = 0;
    if (!IN6_IS_ADDR_LINKLOCAL(&addr->ip))
        return;
    addr->scope_id = verbs->config.local.scope_id;
    if (!addr->scope_id && urds_addr_from_sockaddr(&local, rdma_get_local_addr(id)) == 0)
        addr->scope_id = addr_find_interface(&local, &is_infiniband);
}

uint8_t verbs_port_mtu(const struct rdma_cm_id *id)
{
    struct ibv_port_attr attr;

    return ibv_query_port(id->verbs, id->port_num, &attr) == 0 ? (uint8_t)attr.active_mtu : 0;
}

int verbs_check_port(const struct rdma_cm_id *id, struct fault *fault)
{
    struct ibv_port_attr attr;

    if (!id || !id->verbs || ibv_query_port(id->verbs, id->port_num, &attr) != 0 ||
        attr.state == IBV_PORT_ACTIVE || attr.state == IBV_PORT_ACTIVE_DEFER)
        return 0;
    return verbs_fault(fault, -ENETDOWN, URDS_REASON_PORT_DOWN, "%s port %u is %s",
                       verbs_device_name(id->verbs), id->port_num,
                       attr.state == IBV_PORT_DOWN ? "down"
                                                   : "not active: is a subnet manager running?");
}

void verbs_describe_id(const struct rdma_cm_id *id, uint8_t mtu, struct urds_path *path)
{
    const struct rdma_ib_addr *gids = &id->route.addr.addr.ibaddr;

    snprintf(path->device, sizeof path->device, "%s", verbs_device_name(id->verbs));
    path->port = id->port_num;
    memcpy(&path->gid, &gids->sgid, sizeof path->gid);
    if (id->route.num_paths)
        memcpy(&path->peer_gid, &gids->dgid, sizeof path->peer_gid);
    if (!mtu)
        mtu = verbs_port_mtu(id);
    path->mtu = mtu >= IBV_MTU_256 && mtu <= IBV_MTU_4096 ? 128U << mtu : 0;
}
