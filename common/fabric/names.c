#include "common/fabric/names.h"

#include <netdb.h>
#include <pthread.h>

#include "common/base/transport_kind.h"
#include "common/fabric/addresses.h"

const struct urds_addr *name_in_family(const struct name_addresses *addresses,
                                       const struct urds_addr *like)
{
    for (unsigned i = 0; i < addresses->count; i++)
        if (urds_addr_is_ipv4(&addresses->of[i]) == urds_addr_is_ipv4(like))
            return &addresses->of[i];
    return NULL;
}

const char *name_look_up(const char *name, struct name_addresses *addresses)
{
    struct addrinfo *found;
    *addresses = (struct name_addresses){0};
    int result = getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_DGRAM}, &found);
    if (result)
        return gai_strerror(result);
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        struct urds_addr address;
        if (urds_addr_from_sockaddr(&address, each->ai_addr) == 0 &&
            !name_in_family(addresses, &address))
            addresses->of[addresses->count++] = address;
    }
    freeaddrinfo(found);
    return addresses->count ? NULL : gai_strerror(EAI_FAMILY);
}

const char *name_look_up_local(const char *name, struct name_addresses *addresses)
{
    const char *problem = name_look_up(name, addresses);
    if (addresses->count < 2)
        return problem;
    bool has_first = urds_addr_is_local(&addresses->of[0]);
    bool has_second = urds_addr_is_local(&addresses->of[1]);
    if (has_first != has_second)
        *addresses = (struct name_addresses){{addresses->of[has_second]}, 1};
    return NULL;
}

/* These are read once and kept, because a list can have thousands of names. */
static struct ports own_ports;
static struct local_addresses own_addresses;

static void read_own_ports(void)
{
    if (ports_read(&own_ports, PORT_LINK) == 0)
        addresses_read(&own_addresses, &own_ports);
}

static unsigned merit(const struct address_pair *pair, enum urds_transport transport)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct urds_addr routed;
    if (urds_addr_source_for(&routed, &pair->destination) < 0)
        return 0;
    if (transport_uses_sockets(transport))
        return 1;
    pthread_once(&once, read_own_ports);
    const struct urds_addr *source =
        IN6_IS_ADDR_UNSPECIFIED(&pair->source.ip) ? &routed : &pair->source;
    return addresses_port_of(&own_addresses, &own_ports, &source->ip) ? 2 : 1;
}

unsigned names_pair_up(const struct name_addresses *sources,
                       const struct name_addresses *destinations, enum urds_transport transport,
                       struct address_pair pairs[2])
{
    unsigned count = 0;
    for (unsigned i = 0; i < destinations->count; i++) {
        const struct urds_addr *source = name_in_family(sources, &destinations->of[i]);
        struct address_pair pair = {.destination = destinations->of[i]};
        if (source)
            pair.source = *source;
        if (source || !sources->count)
            pairs[count++] = pair;
    }
    if (count == 2 && merit(&pairs[1], transport) > merit(&pairs[0], transport)) {
        struct address_pair better = pairs[1];
        pairs[1] = pairs[0];
        pairs[0] = better;
    }
    return count;
}
