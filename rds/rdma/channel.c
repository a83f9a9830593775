#include "rds/rdma/channel.h"

#include <errno.h>
#include <string.h>

#include "rds/base/interfaces.h"

#define CM_BACKLOG 1024 /* the kernel's default limit */

static int bind_id(struct cm_channel *channel, const struct urds_addr *addr, bool both_families,
                   struct rdma_cm_id **bound)
{
    struct sockaddr_storage address;
    struct rdma_cm_id *id;
    int one_family = !both_families;

    if (rdma_create_id(channel->events, &id, NULL, RDMA_PS_TCP) != 0)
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

int cm_bind(struct cm_channel *channel, const struct urds_addr *addr, struct rdma_cm_id **id)
{
    return bind_id(channel, addr, false, id);
}

int cm_listen(struct cm_channel *channel, const struct urds_addr *addr, bool both_families,
              struct rdma_cm_id **id)
{
    int result = bind_id(channel, addr, both_families, id);

    if (result == 0 && rdma_listen(*id, CM_BACKLOG) != 0) {
        result = -errno;
        cm_destroy_id(id);
    }
    return result;
}

void cm_destroy_id(struct rdma_cm_id **id)
{
    if (*id)
        rdma_destroy_id(*id);
    *id = NULL;
}

/* The kernel gives EADDRNOTAVAIL for an address that the host lacks, for an IPv6 address that is
 * still being checked for duplicates, and for an address whose source ports are all taken. */
static int explain_unusable_source(struct cause *cause, const struct urds_addr *local, int code)
{
    char text[URDS_ADDR_TEXT];

    urds_addr_host(local, text);
    if (code == -EADDRNOTAVAIL && urds_addr_is_local(local))
        return explain_cause(cause, code, URDS_REASON_RESOURCES,
                             "rdma_cm has no free source port on %s%s: widen "
                             "net.ipv4.ip_local_port_range, or use fewer links",
                             text,
                             urds_addr_is_ipv4(local) ? "" : ", unless the address is tentative");
    if (code == -EADDRNOTAVAIL || code == -ENODEV)
        return explain_cause(cause, -ENETDOWN, URDS_REASON_PORT_DOWN,
                             "%s belongs to no RDMA port that is up: `rds-info --devices` lists "
                             "the addresses that do",
                             text);
    return explain_cause(cause, code, URDS_REASON_RESOURCES, "rdma_cm cannot bind %s: %s", text,
                         strerror(-code));
}

/* A trial bind shows at once that an address has gone, whereas the GID table lags behind. */
int cm_check_source(struct cm_channel *channel, const struct urds_addr *local, struct cause *cause)
{
    struct urds_addr any_port = *local;
    struct rdma_cm_id *probe = NULL;

    any_port.port = 0;

    int result = cm_bind(channel, &any_port, &probe);

    if (!probe || !probe->verbs)
        result = explain_unusable_source(cause, local, result ?: -ENODEV);
    else
        result = device_check_supported(probe->verbs->device, cause) ?: id_check_port(probe, cause);
    cm_destroy_id(&probe);
    return result;
}

/* rdma_cm gives the addresses of an incoming request no scope, so a link-local one takes that of
 * the local interface. */
static struct urds_addr address_of(const struct cm_channel *channel, const struct rdma_cm_id *id,
                                   const struct sockaddr *from)
{
    struct urds_addr addr = {0}, local = {0};
    bool is_infiniband;

    urds_addr_from_sockaddr(&addr, from);
    addr.port = 0;
    if (!IN6_IS_ADDR_LINKLOCAL(&addr.ip))
        return addr;
    addr.scope_id = channel->scope_id;
    if (!addr.scope_id && urds_addr_from_sockaddr(&local, &id->route.addr.src_addr) == 0)
        addr.scope_id = addr_find_interface(&local, &is_infiniband);
    return addr;
}

struct urds_addr cm_local_address(const struct cm_channel *channel, const struct rdma_cm_id *id)
{
    return address_of(channel, id, &id->route.addr.src_addr);
}

struct urds_addr cm_remote_address(const struct cm_channel *channel, const struct rdma_cm_id *id)
{
    return address_of(channel, id, &id->route.addr.dst_addr);
}
