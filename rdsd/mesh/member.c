#include "rdsd/mesh/member.h"

#include <stdio.h>

#include "common/fabric/names.h"
#include "common/fabric/routes.h"

void local_host_read(struct local_host *host)
{
    local_host_free(host);
    if (ports_read(&host->ports, PORT_LINK) < 0)
        host->ports = (struct ports){0};
    addresses_read(&host->addresses, &host->ports);
}

void local_host_free(struct local_host *host)
{
    addresses_free(&host->addresses);
    ports_free(&host->ports);
    *host = (struct local_host){.settings = host->settings};
}

size_t local_host_rails(const struct local_host *host)
{
    size_t rails = 0;
    for (size_t i = 0; i < host->ports.count; i++)
        rails += !host->ports.list[i].unsupported &&
                 addresses_first_of(&host->addresses, &host->ports.list[i]);
    return rails;
}

/* Transport auto sends no UDP to another host, so that a dead RDMA port cannot pass that way. */
static enum urds_transport transport_of(const struct mesh_route *route, enum urds_transport asked)
{
    if (asked != URDS_TRANSPORT_AUTO)
        return asked;
    if (urds_addr_is_local(&route->destination))
        return URDS_TRANSPORT_TCP;
    return urds_transport_for(&route->source, &route->destination) == URDS_TRANSPORT_KERNEL
               ? URDS_TRANSPORT_KERNEL
               : URDS_TRANSPORT_VERBS;
}

static void complete_route(struct mesh_route *route, const struct local_host *host)
{
    const struct port *port = addresses_port_of(&host->addresses, &host->ports, &route->source.ip);
    char interface[IF_NAMESIZE] = "";
    route->transport = transport_of(route, host->settings->transport);
    route->problem = ROUTE_USABLE;
    if (port) {
        port_list_name(port, route->port);
        return;
    }
    route_find_owner(&route->source, interface);
    snprintf(route->port, sizeof(route->port), "%s", interface);
    if (route->transport == URDS_TRANSPORT_VERBS && local_host_rails(host))
        route->problem = ROUTE_PORTS_UNKNOWN;
}

static void find_listed_route(struct mesh_route *route, const struct local_host *host)
{
    const struct urds_addr *only = &host->settings->address;
    const struct name_addresses sources = {{*only}, !IN6_IS_ADDR_UNSPECIFIED(&only->ip)};
    struct name_addresses destinations;
    struct address_pair pairs[2];
    route->problem = ROUTE_UNKNOWN_HOST;
    if (name_look_up(route->peer, &destinations))
        return;
    route->problem = ROUTE_NO_WAY;
    route->destination = destinations.of[0];
    if (!names_pair_up(&sources, &destinations, host->settings->transport, pairs))
        return;
    route->source = pairs[0].source;
    route->destination = pairs[0].destination;
    if (sources.count || urds_addr_source_for(&route->source, &route->destination) == 0)
        complete_route(route, host);
}

static bool has_named_ports(const struct member *member)
{
    return member->count && member->routes[0].peer_port[0];
}

void member_look_up(struct member *member, const struct local_host *host)
{
    struct mesh_route route = {.weight = member->weight,
                               .responder_is_old = member->listed.responder_is_old};
    snprintf(route.peer, sizeof(route.peer), "%s", member->name);
    find_listed_route(&route, host);
    bool was_usable = member->count && member->listed.problem == ROUTE_USABLE;
    if (!member->count || route.problem == ROUTE_USABLE || !was_usable)
        member->listed = route;
    if (!has_named_ports(member)) {
        member->routes[0] = member->listed;
        member->count = 1;
    }
}

/* Returns false if this host cannot reach the port, whose first entry is the one given. */
static bool find_port_route(struct mesh_route *route, const struct local_host *host,
                            const struct listed_port *ports, size_t count)
{
    const struct local_address *source;
    const struct urds_addr *only = &host->settings->address;
    const struct listed_port *remote = port_list_pair(ports, count, &host->addresses, &source);
    if (!source || (!IN6_IS_ADDR_UNSPECIFIED(&only->ip) &&
                    !IN6_ARE_ADDR_EQUAL(&only->ip, &source->address.ip)))
        return false;
    memcpy(route->peer_port, remote->name, sizeof(route->peer_port));
    route->source = source->address;
    route->destination = remote->address;
    complete_route(route, host);
    return true;
}

/* A port that has been renamed still has its address. */
static void put_route(struct member *member, const struct mesh_route *route)
{
    size_t index = 0;
    if (!has_named_ports(member))
        member->count = 0;
    while (index < member->count && !routes_have_same_end(&member->routes[index], route))
        index++;
    for (size_t i = 0; index == member->count && i < member->count; i++)
        if (IN6_ARE_ADDR_EQUAL(&member->routes[i].destination.ip, &route->destination.ip))
            index = i;
    if (index < MESH_MAX_PORTS) {
        member->routes[index] = *route;
        member->count += index == member->count;
    }
}

void member_take_ports(struct member *member, const struct local_host *host, const void *reply,
                       size_t length)
{
    struct listed_port ports[PORT_LIST_MAX];
    int count = port_list_read(ports, reply, length);
    member->listed.responder_is_old = count < 0;
    for (size_t i = 0; i < member->count; i++)
        member->routes[i].responder_is_old = count < 0;
    for (int i = 0; i < count && member->wants_ports; i++) {
        struct mesh_route route = member->listed;
        if (ports[i].name[0] && port_list_is_first(ports, (size_t)i) &&
            find_port_route(&route, host, ports + i, (size_t)(count - i)))
            put_route(member, &route);
    }
}
