#include "common/fabric/addresses.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/fabric/interfaces.h"
#include "common/fabric/routes.h"
#include "common/fabric/sysfs.h"

static bool port_has_gid(const struct port *port, const struct in6_addr *ip, const char *interface)
{
    for (size_t i = 0; port_is_ethernet(port) && i < port->gid_count; i++) {
        const struct port_gid *gid = &port->gids[i];

        if (IN6_ARE_ADDR_EQUAL(&gid->gid, ip) &&
            (!interface || !gid->interface[0] || strcmp(gid->interface, interface) == 0))
            return true;
    }
    return false;
}

/* A RoCE port has a GID for each address of each interface that is stacked on it, and that GID is
 * the address. Two ports can have the same one, and then a port that can be used is preferred. */
static const struct port *port_by_gid(const struct ports *ports, const struct in6_addr *ip,
                                      const char *interface)
{
    const struct port *found = NULL;

    for (size_t i = 0; i < ports->count; i++)
        if (port_has_gid(&ports->list[i], ip, interface) &&
            (!found || !port_is_active(found) || found->unsupported))
            found = &ports->list[i];
    return found;
}

static const struct local_address *find_address(const struct local_addresses *addresses,
                                                const struct in6_addr *ip)
{
    for (size_t i = 0; i < addresses->count; i++)
        if (IN6_ARE_ADDR_EQUAL(&addresses->list[i].address.ip, ip))
            return &addresses->list[i];
    return NULL;
}

/* A container can see the GIDs of the host's interfaces, whose names may be the same as its own.
 * So a name does not count if it comes with an address that this namespace lacks. */
static bool gids_name(const struct port *port, const char *interface,
                      const struct local_addresses *addresses)
{
    bool named = false;

    for (size_t i = 0; i < port->gid_count; i++) {
        const struct port_gid *gid = &port->gids[i];

        if (strcmp(gid->interface, interface) != 0)
            continue;
        if (!IN6_IS_ADDR_LINKLOCAL(&gid->gid) && !find_address(addresses, &gid->gid))
            return false;
        named = true;
    }
    return named;
}

static bool gids_have_guid(const struct port *port, uint64_t guid)
{
    for (size_t i = 0; guid && !port_is_ethernet(port) && i < port->gid_count; i++) {
        const uint32_t *words = port->gids[i].gid.s6_addr32;

        if (((uint64_t)ntohl(words[2]) << 32 | ntohl(words[3])) == guid)
            return true;
    }
    return false;
}

/* Where sysfs was mounted in another network namespace, it does not show our interfaces. All that
 * is left then is the custom of calling a partition of ib0 "ib0.8001". */
static bool is_named_after(const struct port *port, const char *interface)
{
    size_t length = strlen(port->interface);

    return length && !port_is_ethernet(port) && strncmp(interface, port->interface, length) == 0 &&
           interface[length] == '.' && !sysfs_exists("class/net/%s", interface);
}

/* The hardware address is what rdma_cm goes by on InfiniBand, so it outweighs the other signs. */
static const struct port *port_of_base(const struct ports *ports, const char *interface,
                                       const struct local_addresses *addresses)
{
    uint64_t guid = interface_guid(interface);
    const struct port *best = NULL;
    unsigned best_score = 0;

    for (size_t i = 0; i < ports->count; i++) {
        const struct port *port = &ports->list[i];
        bool attached = interface_is_listed_under(interface, port->device, port->number) ||
                        gids_name(port, interface, addresses) || is_named_after(port, interface);
        unsigned score = 2U * gids_have_guid(port, guid) + attached;

        if (score > best_score) {
            best = port;
            best_score = score;
        }
    }
    return best;
}

/* A bond is tried after its members, since its hardware address can be that of a former one. */
static const struct port *port_of_interface(const struct ports *ports, const char *interface,
                                            const struct local_addresses *addresses)
{
    struct interface_list bases = interface_bases(interface);
    const struct port *port = NULL;

    for (size_t i = 0; i < bases.count && !port; i++)
        port = port_of_base(ports, bases.names[i], addresses);
    if (!port && !interface_list_has(&bases, interface))
        port = port_of_base(ports, interface, addresses);
    return port;
}

static void find_ports(struct local_addresses *addresses, const struct ports *ports)
{
    for (size_t i = 0; i < addresses->count; i++) {
        struct local_address *each = &addresses->list[i];

        if (!(each->flags & IFF_LOOPBACK))
            each->port = port_by_gid(ports, &each->address.ip, each->interface)
                             ?: port_of_interface(ports, each->interface, addresses);
    }
}

static bool read_entry(const struct ifaddrs *entry, struct local_address *address)
{
    struct urds_addr mask;

    *address = (struct local_address){.flags = entry->ifa_flags};
    if (!entry->ifa_addr || !entry->ifa_netmask ||
        urds_addr_from_sockaddr(&address->address, entry->ifa_addr) != 0 ||
        urds_addr_from_sockaddr(&mask, entry->ifa_netmask) != 0)
        return false;
    bool is_ipv4 = entry->ifa_addr->sa_family == AF_INET;
    address->prefix = is_ipv4 ? IPV4_PREFIX_START : 0;
    for (size_t word = is_ipv4 ? 3 : 0; word < 4; word++)
        address->prefix += (unsigned)__builtin_popcount(mask.ip.s6_addr32[word]);
    snprintf(address->interface, IF_NAMESIZE, "%.*s", (int)strcspn(entry->ifa_name, ":"),
             entry->ifa_name);
    /* An IPv4 address comes with its label, which need not have the usual form "ib0:1". */
    if (is_ipv4 && !if_nametoindex(address->interface))
        route_find_owner(&address->address, address->interface);
    return true;
}

int addresses_read(struct local_addresses *addresses, const struct ports *ports)
{
    struct ifaddrs *all;
    size_t room = 1;

    *addresses = (struct local_addresses){0};
    if (getifaddrs(&all) != 0)
        return -errno;
    for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next)
        room++;
    addresses->list = calloc(room, sizeof(*addresses->list));
    for (const struct ifaddrs *entry = all; addresses->list && entry; entry = entry->ifa_next)
        addresses->count += read_entry(entry, &addresses->list[addresses->count]);
    freeifaddrs(all);
    if (!addresses->list)
        return -ENOMEM;
    if (ports && ports->count)
        find_ports(addresses, ports);
    return 0;
}

void addresses_free(struct local_addresses *addresses)
{
    free(addresses->list);
    *addresses = (struct local_addresses){0};
}

const struct port *addresses_port_of(const struct local_addresses *addresses,
                                     const struct ports *ports, const struct in6_addr *ip)
{
    const struct local_address *address = find_address(addresses, ip);

    return address && address->port ? address->port : port_by_gid(ports, ip, NULL);
}

/* Higher is better: an interface that works, then a GID, then IPv4. */
static unsigned preference(const struct local_address *address)
{
    return 4U * !address_interface_fault(address) + 2U * address_has_gid(address) +
           (urds_addr_is_ipv4(&address->address) != 0);
}

const struct local_address *addresses_first_of(const struct local_addresses *addresses,
                                               const struct port *port)
{
    const struct local_address *best = NULL;

    for (size_t i = 0; i < addresses->count; i++) {
        const struct local_address *each = &addresses->list[i];

        if (each->port == port && address_is_usable(each) &&
            (!best || preference(each) > preference(best)))
            best = each;
    }
    return best;
}

const struct local_address *addresses_standby_of(const struct local_addresses *addresses,
                                                 const struct port *port)
{
    for (size_t i = 0; i < addresses->count; i++) {
        const struct local_address *each = &addresses->list[i];

        if (!each->port || each->port == port || !address_is_usable(each))
            continue;
        struct interface_list bases = interface_bases(each->interface);
        for (size_t base = 0; bases.count > 1 && base < bases.count; base++)
            if (interface_is_listed_under(bases.names[base], port->device, port->number) ||
                strcmp(bases.names[base], port->interface) == 0)
                return each;
    }
    return NULL;
}

const struct local_address *addresses_dead_exit(const struct local_addresses *addresses,
                                                const struct urds_addr *source,
                                                const struct urds_addr *destination)
{
    const struct local_address *dead = NULL;

    for (size_t i = 0; i < addresses->count; i++) {
        const struct local_address *each = &addresses->list[i];
        bool is_exit = IN6_IS_ADDR_UNSPECIFIED(&source->ip)
                           ? address_is_in_subnet(destination, &each->address, each->prefix)
                           : IN6_ARE_ADDR_EQUAL(&each->address.ip, &source->ip);

        if (is_exit && !address_interface_fault(each))
            return NULL;
        if (is_exit)
            dead = each;
    }
    return dead;
}

bool address_is_usable(const struct local_address *address)
{
    return !IN6_IS_ADDR_LINKLOCAL(&address->address.ip);
}

bool address_has_gid(const struct local_address *address)
{
    return address->port && (!port_is_ethernet(address->port) ||
                             port_has_gid(address->port, &address->address.ip, NULL));
}

const char *address_interface_fault(const struct local_address *address)
{
    if (address->flags & IFF_RUNNING)
        return NULL;
    return address->flags & IFF_UP ? "has no carrier" : "is set down";
}

unsigned address_common_bits(const struct urds_addr *a, const struct urds_addr *b)
{
    for (unsigned word = 0; word < 4; word++) {
        uint32_t difference = ntohl(a->ip.s6_addr32[word] ^ b->ip.s6_addr32[word]);

        if (difference)
            return 32 * word + (unsigned)__builtin_clz(difference);
    }
    return ADDRESS_BITS;
}

bool address_is_in_subnet(const struct urds_addr *address, const struct urds_addr *member,
                          unsigned prefix)
{
    return address_common_bits(address, member) >= prefix &&
           urds_addr_is_ipv4(address) == urds_addr_is_ipv4(member);
}

struct urds_addr address_network(const struct urds_addr *member, unsigned prefix)
{
    struct urds_addr network = {.ip = member->ip};

    for (unsigned bit = prefix; bit < ADDRESS_BITS; bit++)
        network.ip.s6_addr[bit / 8] &= (uint8_t) ~(0x80U >> bit % 8);
    return network;
}

const char *address_prefix_text(const struct urds_addr *address, unsigned prefix,
                                char text[SUBNET_TEXT])
{
    char host[URDS_ADDR_TEXT];

    snprintf(text, SUBNET_TEXT, "%s/%u", urds_addr_host(address, host),
             prefix - (urds_addr_is_ipv4(address) ? IPV4_PREFIX_START : 0));
    return text;
}
