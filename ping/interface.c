#include "ping/interface.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>

static bool to_address(struct urds_addr *addr, const struct sockaddr *from)
{
    return from && urds_addr_from_sockaddr(addr, from) == 0;
}

static bool on_same_subnet(const struct urds_addr *a, const struct urds_addr *b,
                           const struct urds_addr *mask)
{
    for (size_t i = 0; i < sizeof(mask->ip.s6_addr); i++)
        if ((a->ip.s6_addr[i] ^ b->ip.s6_addr[i]) & mask->ip.s6_addr[i])
            return false;
    return urds_addr_is_ipv4(a) == urds_addr_is_ipv4(b);
}

static bool is_way_out(const struct ifaddrs *interface, const struct urds_addr *source,
                       const struct urds_addr *destination)
{
    struct urds_addr address, mask;
    if (!to_address(&address, interface->ifa_addr) || !to_address(&mask, interface->ifa_netmask))
        return false;
    return IN6_IS_ADDR_UNSPECIFIED(&source->ip) ? on_same_subnet(&address, destination, &mask)
                                                : IN6_ARE_ADDR_EQUAL(&address.ip, &source->ip);
}

bool interface_is_down(const struct urds_addr *source, const struct urds_addr *destination,
                       char text[INTERFACE_TEXT])
{
    struct ifaddrs *all;
    if (getifaddrs(&all) < 0)
        return false;

    bool one_is_down = false, one_is_running = false;
    for (const struct ifaddrs *interface = all; interface; interface = interface->ifa_next) {
        if (!is_way_out(interface, source, destination))
            continue;
        if (interface->ifa_flags & IFF_RUNNING) {
            one_is_running = true;
            continue;
        }
        one_is_down = true;
        snprintf(text, INTERFACE_TEXT, "%s %s", interface->ifa_name,
                 interface->ifa_flags & IFF_UP ? "has no carrier" : "is set down");
    }
    freeifaddrs(all);
    return one_is_down && !one_is_running;
}
