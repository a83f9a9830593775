/* The fake connection manager: binding, listening, and resolving addresses and routes. The rules
 * for ports are those of cma_check_port and cma_port_is_unique in Linux's core/cma.c. */
#include <errno.h>
#include <string.h>

#include "tests/fake/cm.h"

static void copy_address(struct sockaddr_storage *to, const struct sockaddr *from)
{
    memcpy(to, from,
           from->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in));
}

static bool is_wildcard(const struct sockaddr *address)
{
    return address->sa_family == AF_INET6
               ? IN6_IS_ADDR_UNSPECIFIED(&((const struct sockaddr_in6 *)address)->sin6_addr)
               : !((const struct sockaddr_in *)address)->sin_addr.s_addr;
}

static int check_port_is_free(const struct fake_id *id, uint16_t port)
{
    const struct sockaddr *address = &id->id.route.addr.src_addr;
    const struct fake_id *other;

    cds_list_for_each_entry(other, &fake->ids, node) {
        const struct sockaddr *theirs = &other->id.route.addr.src_addr;

        if (other->id.ps != id->id.ps || other->port != port ||
            (theirs->sa_family != address->sa_family && !id->both_families &&
             !other->both_families))
            continue;
        if (is_wildcard(address) || is_wildcard(theirs))
            return EADDRNOTAVAIL;
        if (fake_same_address(address, theirs))
            return EADDRINUSE;
    }
    return 0;
}

/* Two ids of one address can share a source port only if both have a destination, and those
 * differ. */
static bool can_share_port(struct fake_id *a, struct fake_id *b)
{
    struct rdma_addr *first = &a->id.route.addr, *second = &b->id.route.addr;

    if (a->id.ps != b->id.ps || !fake_same_address(&first->src_addr, &second->src_addr))
        return true;
    return first->dst_addr.sa_family && second->dst_addr.sa_family &&
           (!fake_same_address(&first->dst_addr, &second->dst_addr) ||
            *fake_port_of(&first->dst_addr) != *fake_port_of(&second->dst_addr));
}

/* These ports are numbered apart from those that tests choose, and only if the settings ask. */
static int pick_source_port(struct fake_id *id, const struct fake_device *device)
{
    struct fake_id *other;
    uint64_t taken = 0;

    if (!device || !device->settings.source_ports)
        return 0;
    cds_list_for_each_entry(other, &fake->ids, node)
        if (other->source_port && !can_share_port(id, other))
            taken |= 1ULL << (other->source_port - 1);
    for (unsigned port = 1; port <= device->settings.source_ports; port++) {
        if (!(taken >> (port - 1) & 1)) {
            id->source_port = port;
            return 0;
        }
    }
    return EADDRNOTAVAIL;
}

/* Returns 0 or an errno. */
static int bind_id(struct fake_id *id, struct sockaddr *address)
{
    const union ibv_gid wanted = fake_address_of(address);
    uint16_t port = *fake_port_of(address);
    struct fake_place place = {0};

    REQUIRE(id->state == ID_IDLE, "an id is bound twice");
    if (!is_wildcard(address) && !fake_locate(&wanted, &place))
        return ENODEV;
    if (place.device && place.device->bind_error)
        return place.device->bind_error;
    copy_address(&id->id.route.addr.src_storage, address);

    int error = port ? check_port_is_free(id, port) : pick_source_port(id, place.device);

    if (error)
        return error;
    if (place.device)
        fake_attach_id(id, &place);
    id->port = port;
    id->state = ID_BOUND;
    return 0;
}

void fake_fail_binds(struct fake_device *device, int error)
{
    FAKE_LOCKED;

    device->bind_error = error;
}

int rdma_bind_addr(struct rdma_cm_id *base, struct sockaddr *address)
{
    FAKE_LOCKED;
    struct fake_id *id = fake_id_of(base);
    int error = bind_id(id, address);

    if (id->place.device)
        base->verbs = fake_cm_context(id->place.device);
    return error ? fake_errno(error) : 0;
}

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
    FAKE_LOCKED;

    REQUIRE(fake_id_of(id)->state == ID_BOUND && backlog >= 0, "listening needs a bound id");
    fake_id_of(id)->state = ID_LISTENING;
    return 0;
}

int rdma_resolve_addr(struct rdma_cm_id *base, struct sockaddr *source,
                      struct sockaddr *destination, int timeout_ms)
{
    FAKE_LOCKED;
    struct fake_id *id = fake_id_of(base);
    const union ibv_gid wanted = fake_address_of(destination);
    struct fake_place place;

    REQUIRE((source || id->state == ID_BOUND) && timeout_ms > 0, "routing is not modelled");
    copy_address(&base->route.addr.dst_storage, destination);

    int error = source ? bind_id(id, source) : 0;

    if (error || destination->sa_family != base->route.addr.src_addr.sa_family)
        return fake_errno(error ?: EINVAL);
    if (!fake_locate(&wanted, &place) || place.device->ports[place.port].down) {
        fake_queue_event(id, RDMA_CM_EVENT_ADDR_ERROR, -ETIMEDOUT, NULL);
        return 0;
    }
    base->route.addr.addr.ibaddr.dgid = fake_gid_at(&place);
    id->state = ID_ADDRESS_KNOWN;
    fake_queue_event(id, RDMA_CM_EVENT_ADDR_RESOLVED, 0, NULL);
    return 0;
}

static void end_route_resolution(struct fake_id *id, int status)
{
    id->id.route.num_paths = !status;
    id->mtu = id->place.device->settings.mtu;
    id->state = status ? ID_ADDRESS_KNOWN : ID_ROUTE_KNOWN;
    fake_queue_event(id, status ? RDMA_CM_EVENT_ROUTE_ERROR : RDMA_CM_EVENT_ROUTE_RESOLVED, status,
                     NULL);
}

int rdma_resolve_route(struct rdma_cm_id *base, int timeout_ms)
{
    FAKE_LOCKED;
    struct fake_id *id = fake_id_of(base);
    struct fake_device *device = id->place.device;

    REQUIRE(id->state == ID_ADDRESS_KNOWN && timeout_ms > 0, "a route needs an address");
    device->counts.path_queries += fake_profile_of(device)->infiniband;
    if (fake_profile_of(device)->infiniband && device->holds_path_queries) {
        device->counts.path_queries_open++;
        id->state = ID_QUERYING_PATH;
    } else {
        end_route_resolution(id, 0);
    }
    return 0;
}

void fake_hold_path_queries(struct fake_device *device, bool held)
{
    FAKE_LOCKED;

    device->holds_path_queries = held;
}

/* A query stays open until now even if its id was destroyed, as it would at the subnet manager. */
void fake_answer_path_queries(struct fake_device *device, int status)
{
    FAKE_LOCKED;
    struct fake_id *id;

    cds_list_for_each_entry(id, &fake->ids, node)
        if (id->state == ID_QUERYING_PATH && id->place.device == device)
            end_route_resolution(id, status);
    device->counts.path_queries_open = 0;
}
