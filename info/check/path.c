#include "info/check/path.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/fabric/routes.h"

#define REMEDY_TEXT 512
#define POINT_TO_POINT_PREFIX (ADDRESS_BITS - 2) /* such a subnet has room for one neighbour */
#define NEIGHBOUR_TRIES 16U

/* The values of these settings are from Linux's Documentation/networking/ip-sysctl.rst. */
enum {
    ARP_IGNORE_OTHER_INTERFACES = 1,
    ARP_IGNORE_OTHER_SUBNETS = 2,
    ARP_IGNORE_ALL = 8,
    ARP_ANNOUNCE_OWN = 2,
    RP_FILTER_STRICT = 1,
};

/* One address, and where the kernel would send its IP traffic for a neighbour. */
struct address_path {
    const struct local_address *address;
    char host[URDS_ADDR_TEXT];
    char exit[IF_NAMESIZE];
};

static long read_setting(const char *interface, const char *name)
{
    char path[96], line[16] = "";

    snprintf(path, sizeof(path), "/proc/sys/net/ipv4/conf/%s/%s", interface, name);
    FILE *file = fopen(path, "re");
    bool found = file && fgets(line, sizeof(line), file);
    if (file)
        fclose(file);
    return found ? strtol(line, NULL, 10) : 0;
}

/* The kernel uses the greater of the interface's own value and that of "all". */
static long setting(const char *interface, const char *name)
{
    long own = read_setting(interface, name), all = read_setting("all", name);

    return MAX(own, all);
}

static bool is_own(const struct checklist *list, const struct urds_addr *address)
{
    for (size_t i = 0; i < list->addresses.count; i++)
        if (IN6_ARE_ADDR_EQUAL(&list->addresses.list[i].address.ip, &address->ip))
            return true;
    return false;
}

/* Picks an address that another host on the subnet could have. The first and last of a subnet of
 * more than two are reserved. */
static bool find_neighbour(const struct checklist *list, const struct local_address *address,
                           struct urds_addr *neighbour)
{
    unsigned size = 1U << MIN(ADDRESS_BITS - address->prefix, 8), reserved = size > 2;

    for (unsigned host = reserved; host < MIN(size - reserved, NEIGHBOUR_TRIES); host++) {
        *neighbour = address_network(&address->address, address->prefix);
        neighbour->ip.s6_addr[15] |= (uint8_t)host;
        if (!is_own(list, neighbour))
            return true;
    }
    return false;
}

static bool leaves_by(const struct address_path *path, const char *interface)
{
    return strcmp(path->exit, interface) == 0;
}

static bool answers_for(const struct address_path *path, const char *interface)
{
    long ignore = setting(interface, "arp_ignore");

    return ignore != ARP_IGNORE_OTHER_INTERFACES && ignore != ARP_IGNORE_OTHER_SUBNETS &&
           ignore != ARP_IGNORE_ALL &&
           (leaves_by(path, interface) || !setting(interface, "arp_filter"));
}

/* By default Linux answers ARP for any of its addresses on every interface. A peer that learns the
 * wrong interface's hardware address sends its RDMA traffic to the wrong port. */
static void check_arp(struct checklist *list, const struct address_path *path)
{
    const struct local_address *address = path->address;

    for (size_t i = 0; i < list->addresses.count; i++) {
        const struct local_address *other = &list->addresses.list[i];
        const char *name = other->interface;

        if (strcmp(name, address->interface) == 0 || address_interface_fault(other) ||
            other->port == address->port || other->flags & (IFF_LOOPBACK | IFF_NOARP) ||
            !address_is_in_subnet(&other->address, &address->address,
                                  MIN(address->prefix, other->prefix)))
            continue;
        bool answers = answers_for(path, name);
        if (!answers &&
            !(leaves_by(path, name) && setting(name, "arp_announce") < ARP_ANNOUNCE_OWN))
            continue;
        checklist_add(list, GRADE_WARNING, "arp",
                      "sysctl -w net.ipv4.conf.all.arp_ignore=1 net.ipv4.conf.all.arp_announce=2",
                      "%s is on the same subnet, and its %s lets it %s %s, so peers may send to "
                      "the wrong port",
                      name, answers ? "arp_ignore" : "arp_announce",
                      answers ? "answer for" : "announce", path->host);
        return;
    }
}

/* Returns the setting that makes the interface ignore a neighbour to which the route leaves by
 * another interface, or NULL. */
static const char *reverse_path_filter(const struct local_address *address)
{
    if (!urds_addr_is_ipv4(&address->address))
        return NULL;
    if (setting(address->interface, "rp_filter") == RP_FILTER_STRICT)
        return "rp_filter";
    return setting(address->interface, "arp_filter") ? "arp_filter" : NULL;
}

static void report_wrong_exit(struct checklist *list, const struct address_path *path,
                              enum grade if_broken)
{
    const struct local_address *address = path->address;
    const char *filter = reverse_path_filter(address);
    struct urds_addr network = address_network(&address->address, address->prefix);
    char remedy[REMEDY_TEXT], subnet[SUBNET_TEXT];

    address_prefix_text(&network, address->prefix, subnet);
    snprintf(remedy, sizeof(remedy),
             "Give the address its own routing table N: ip route add %s dev %s table N; "
             "ip%s rule add from %s table N",
             subnet, address->interface, urds_addr_is_ipv4(&network) ? "" : " -6", path->host);
    if (filter)
        checklist_add(list, if_broken, "route", remedy,
                      "the route from %s to %s leaves by %s, so %s makes %s ignore its neighbours",
                      path->host, subnet, path->exit, filter, address->interface);
    else
        checklist_add(list, GRADE_WARNING, "route", remedy,
                      "the route from %s to %s leaves by %s, not %s, so IP traffic and anything "
                      "not bound to this port takes the other interface",
                      path->host, subnet, path->exit, address->interface);
}

/* Two interfaces on one port, such as a macvlan and its parent, lead to the same cable. */
static bool leaves_by_own_port(const struct checklist *list, const struct address_path *path)
{
    for (size_t i = 0; i < list->addresses.count; i++)
        if (list->addresses.list[i].port == list->port &&
            leaves_by(path, list->addresses.list[i].interface))
            return true;
    return false;
}

/* Where we may not ask the kernel, as in some sandboxes, nothing is known to be wrong. */
static void check_route(struct checklist *list, struct address_path *path, enum grade if_broken)
{
    const struct local_address *address = path->address;
    struct urds_addr neighbour;

    if (!find_neighbour(list, address, &neighbour))
        return;
    int error = route_find_exit(&address->address, &neighbour, path->exit);
    if (error == -ENETUNREACH || error == -EHOSTUNREACH || error == -EACCES || error == -EINVAL)
        checklist_add(list, if_broken, "route", "See ip route show table all, and ip rule",
                      "no route leads from %s to its own subnet, or a rule forbids it", path->host);
    else if (!error && !leaves_by_own_port(list, path))
        report_wrong_exit(list, path, if_broken);
}

/* On a routed fabric each port is alone on its subnet, or shares it only with its switch. */
static void check_reach(struct checklist *list, const struct address_path *path)
{
    const struct local_address *address = path->address;

    if (address->prefix >= POINT_TO_POINT_PREFIX &&
        !route_leads_beyond(&list->addresses, address) &&
        address == addresses_first_of(&list->addresses, list->port))
        checklist_add(list, GRADE_WARNING, "route",
                      "Unless two hosts are cabled back to back, add a route to the other hosts' "
                      "ports through this interface",
                      "the subnet of %s has room for one neighbour at most, and no route leads "
                      "further through %s",
                      path->host, address->interface);
}

static void check_path(struct checklist *list, const struct local_address *address,
                       enum grade if_broken)
{
    struct address_path path = {.address = address};

    urds_addr_host(&address->address, path.host);
    if (address_interface_fault(address)) {
        checklist_add(list, if_broken, "route",
                      "Bring it up (ip link set IF up). A partition has no carrier until the "
                      "subnet manager lets this port join it",
                      "%s cannot be reached, because %s %s", path.host, address->interface,
                      address_interface_fault(address));
        return;
    }
    if (!address_has_gid(address)) {
        checklist_add(list, if_broken, "gid",
                      "The port's GID table may be full: see rds-info --devices, and remove "
                      "addresses that are not needed",
                      "%s has no GID on this port, so RDMA cannot use it", path.host);
        return;
    }
    check_route(list, &path, if_broken);
    check_reach(list, &path);
    if (urds_addr_is_ipv4(&address->address))
        check_arp(list, &path);
}

/* The port's first address is the one that tests use unless they are told otherwise. */
void check_paths(struct checklist *list, enum grade if_broken)
{
    const struct local_address *first = addresses_first_of(&list->addresses, list->port);

    for (size_t i = 0; i < list->addresses.count; i++) {
        const struct local_address *each = &list->addresses.list[i];

        if (each->port == list->port && address_is_usable(each))
            check_path(list, each, each == first ? if_broken : GRADE_WARNING);
    }
}
