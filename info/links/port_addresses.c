/* A RoCE port has a GID for each address of its interfaces, VLANs included, and that GID is the
 * address. An InfiniBand port has the addresses of its IPoIB interface. */
#include "info/links/port_addresses.h"

#include <ifaddrs.h>
#include <string.h>

/* "ib0", its partition "ib0.8001", and its alias "ib0:1". */
static bool is_on_interface(const struct ifaddrs *entry, const struct port *port,
                            struct urds_addr *addr)
{
    size_t length = strlen(port->interface);

    return length && strncmp(entry->ifa_name, port->interface, length) == 0 &&
           strchr(".:", entry->ifa_name[length]) && entry->ifa_addr &&
           urds_addr_from_sockaddr(addr, entry->ifa_addr) == 0;
}

typedef bool address_test(const struct urds_addr *addr, const void *context);

static bool find_address(const struct port *port, address_test *test, const void *context,
                         struct urds_addr *addr)
{
    struct ifaddrs *all;
    bool found = false;

    for (size_t i = 0; port_is_ethernet(port) && i < port->gid_count; i++) {
        *addr = (struct urds_addr){.ip = port->gids[i].gid};
        if (test(addr, context))
            return true;
    }
    if (getifaddrs(&all) != 0)
        return false;
    for (const struct ifaddrs *entry = all; entry && !found; entry = entry->ifa_next)
        found = is_on_interface(entry, port, addr) && test(addr, context);
    freeifaddrs(all);
    return found;
}

static bool is_same(const struct urds_addr *addr, const void *ip)
{
    return memcmp(&addr->ip, ip, sizeof(addr->ip)) == 0;
}

static bool is_ipv4(const struct urds_addr *addr, const void *context)
{
    (void)context;
    return urds_addr_is_ipv4(addr);
}

static bool is_beyond_the_link(const struct urds_addr *addr, const void *context)
{
    (void)context;
    return !IN6_IS_ADDR_LINKLOCAL(&addr->ip);
}

const struct port *port_with_address(const struct ports *ports, const struct in6_addr *ip)
{
    struct urds_addr addr;

    for (size_t i = 0; i < ports->count; i++)
        if (find_address(&ports->list[i], is_same, ip, &addr))
            return &ports->list[i];
    return NULL;
}

bool port_usable_address(const struct port *port, struct urds_addr *addr)
{
    return find_address(port, is_ipv4, NULL, addr) ||
           find_address(port, is_beyond_the_link, NULL, addr);
}
