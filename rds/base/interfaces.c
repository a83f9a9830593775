#include "rds/base/interfaces.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netpacket/packet.h>
#include <string.h>
#include <unistd.h>

#include "rds/base/error.h"

static int is_on_interface(const struct urds_addr *addr, const struct ifaddrs *interface)
{
    const struct sockaddr *socket_addr = interface->ifa_addr;
    struct urds_addr own;

    if (!socket_addr || (socket_addr->sa_family != AF_INET && socket_addr->sa_family != AF_INET6))
        return 0;
    urds_addr_from_sockaddr(&own, socket_addr);
    return IN6_ARE_ADDR_EQUAL(&own.ip, &addr->ip) &&
           (!addr->scope_id || addr->scope_id == own.scope_id);
}

/* A trial bind would be shorter, but it succeeds for broadcast and multicast addresses, and for
 * any address at all on a host with ip_nonlocal_bind, which failover clusters often set. */
int addr_check_local(const struct urds_addr *addr)
{
    struct ifaddrs *interfaces;
    int found = 0;

    if (urds_addr_is_ipv4(addr) &&
        ntohl(addr->ip.s6_addr32[3]) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET)
        return 1;
    if (getifaddrs(&interfaces))
        return explain(-errno, "cannot list this host's addresses: %m%s",
                       errno == EMFILE ? "; check `ulimit -n`" : "");
    for (const struct ifaddrs *each = interfaces; each && !found; each = each->ifa_next)
        found = is_on_interface(addr, each);
    freeifaddrs(interfaces);
    return found;
}

int urds_addr_is_local(const struct urds_addr *addr)
{
    return addr && addr_check_local(addr) > 0;
}

unsigned addr_find_interface(const struct urds_addr *addr, bool *is_infiniband)
{
    struct ifaddrs *list;
    unsigned index = 0;

    *is_infiniband = false;
    if (getifaddrs(&list) != 0)
        return 0;
    for (const struct ifaddrs *entry = list; entry && !index; entry = entry->ifa_next)
        if (is_on_interface(addr, entry))
            index = if_nametoindex(entry->ifa_name);
    for (const struct ifaddrs *entry = list; entry; entry = entry->ifa_next) {
        const struct sockaddr_ll *hardware = (const void *)entry->ifa_addr;
        if (hardware && hardware->sll_family == AF_PACKET && hardware->sll_ifindex == (int)index)
            *is_infiniband = hardware->sll_hatype == ARPHRD_INFINIBAND;
    }
    freeifaddrs(list);
    return index;
}

/* Connecting a UDP socket consults the routing table and sends nothing. */
int urds_addr_source_for(struct urds_addr *source, const struct urds_addr *destination)
{
    if (!source || !destination)
        return refuse_null(__func__, "a destination and a place for the source");

    struct urds_addr target = *destination;
    struct sockaddr_storage storage;
    struct sockaddr *socket_addr = (struct sockaddr *)&storage;
    char host[URDS_ADDR_TEXT];

    target.port = 1;
    socklen_t length = urds_addr_to_sockaddr(&target, &storage);
    int fd = socket(storage.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    int failed =
        fd < 0 || connect(fd, socket_addr, length) || getsockname(fd, socket_addr, &length);
    int error = errno;

    if (fd >= 0)
        close(fd);
    if (failed)
        return explain(-error, "no route to %s: %s; check the address, and `ip route get` for it",
                       urds_addr_host(destination, host), strerror(error));
    urds_addr_from_sockaddr(source, socket_addr);
    source->port = 0;
    return 0;
}
