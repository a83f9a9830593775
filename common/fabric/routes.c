#include "common/fabric/routes.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define REPLY_BYTES 32768 /* the most that the kernel puts in one part of a dump */
#define REPLY_TIMEOUT_S 5
#define IPV4_BYTES 4U

struct route_request {
    struct nlmsghdr header;
    struct rtmsg route;
    char attributes[5 * RTA_SPACE(sizeof(struct in6_addr))];
};

/* The parts of a route that we need. */
struct route_entry {
    unsigned type, prefix;
    struct urds_addr destination;
    struct in6_addr gateway;   /* all zeros if it has none */
    unsigned interface;        /* its index, if the route has one next hop */
    const struct rtattr *hops; /* or else its list of them */
};

typedef void route_visitor(const struct route_entry *route, void *context);

static struct route_request begin_request(const struct urds_addr *like, unsigned flags)
{
    return (struct route_request){
        .header = {.nlmsg_len = NLMSG_LENGTH(sizeof(struct rtmsg)),
                   .nlmsg_type = RTM_GETROUTE,
                   .nlmsg_flags = (uint16_t)(NLM_F_REQUEST | flags)},
        .route.rtm_family = urds_addr_is_ipv4(like) ? AF_INET : AF_INET6,
    };
}

static void add_attribute(struct route_request *request, uint16_t type, const void *value,
                          size_t bytes)
{
    struct rtattr attribute = {.rta_len = (uint16_t)RTA_LENGTH(bytes), .rta_type = type};
    char *end = (char *)request + request->header.nlmsg_len;

    memcpy(end, &attribute, sizeof(attribute));
    memcpy(end + sizeof(attribute), value, bytes);
    request->header.nlmsg_len += (uint32_t)RTA_SPACE(bytes);
}

/* Returns the address's length in bits. */
static uint8_t add_address(struct route_request *request, uint16_t type,
                           const struct urds_addr *address)
{
    size_t bytes = request->route.rtm_family == AF_INET ? IPV4_BYTES : sizeof(address->ip);

    add_attribute(request, type, &address->ip.s6_addr[sizeof(address->ip) - bytes], bytes);
    return (uint8_t)(8 * bytes);
}

static struct route_entry parse_route(const struct nlmsghdr *header)
{
    const struct rtmsg *message = NLMSG_DATA(header);
    struct route_entry route = {.type = message->rtm_type, .prefix = message->rtm_dst_len};
    uint8_t *end = route.destination.ip.s6_addr + sizeof(route.destination.ip);
    size_t left = RTM_PAYLOAD(header);

    if (message->rtm_family == AF_INET) {
        route.destination.ip.s6_addr16[5] = UINT16_MAX;
        route.prefix += IPV4_PREFIX_START;
    }
    for (const struct rtattr *each = RTM_RTA(message); RTA_OK(each, left);
         each = RTA_NEXT(each, left)) {
        size_t bytes = RTA_PAYLOAD(each);

        if (each->rta_type == RTA_DST && bytes <= sizeof(route.destination.ip))
            memcpy(end - bytes, RTA_DATA(each), bytes);
        else if (each->rta_type == RTA_GATEWAY && bytes <= sizeof(route.gateway))
            memcpy(&route.gateway, RTA_DATA(each), bytes);
        else if (each->rta_type == RTA_OIF)
            memcpy(&route.interface, RTA_DATA(each), sizeof(route.interface));
        else if (each->rta_type == RTA_MULTIPATH)
            route.hops = each;
    }
    return route;
}

/* Returns 1 if more of the reply is to come, 0 at its end, or -errno. */
static int read_reply(int fd, route_visitor *visit, void *context)
{
    _Alignas(struct nlmsghdr) char reply[REPLY_BYTES];
    ssize_t length = TEMP_FAILURE_RETRY(recv(fd, reply, sizeof(reply), 0));

    if (length < 0)
        return -errno;
    size_t left = (size_t)length;
    for (const struct nlmsghdr *each = (void *)reply; NLMSG_OK(each, left);
         each = NLMSG_NEXT(each, left)) {
        if (each->nlmsg_type == NLMSG_ERROR)
            return ((const struct nlmsgerr *)NLMSG_DATA(each))->error;
        if (each->nlmsg_type != RTM_NEWROUTE)
            return 0;
        struct route_entry route = parse_route(each);
        visit(&route, context);
        if (!(each->nlmsg_flags & NLM_F_MULTI))
            return 0;
    }
    return 1;
}

static int ask_kernel(const struct route_request *request, route_visitor *visit, void *context)
{
    struct timeval timeout = {.tv_sec = REPLY_TIMEOUT_S};
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);

    if (fd < 0)
        return -errno;
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
    int result = send(fd, request, request->header.nlmsg_len, 0) < 0 ? -errno : 1;
    while (result > 0)
        result = read_reply(fd, visit, context);
    close(fd);
    return result;
}

static void take_interface(const struct route_entry *route, void *index)
{
    *(unsigned *)index = route->interface;
}

static int ask_for_interface(const struct route_request *request, char interface[IF_NAMESIZE])
{
    unsigned index = 0;

    return ask_kernel(request, take_interface, &index)
               ?: if_indextoname(index, interface) ? 0
                                                   : -ENETUNREACH;
}

int route_find_exit(const struct urds_addr *source, const struct urds_addr *destination,
                    char interface[IF_NAMESIZE])
{
    struct route_request request = begin_request(source, 0);

    request.route.rtm_src_len = add_address(&request, RTA_SRC, source);
    request.route.rtm_dst_len = add_address(&request, RTA_DST, destination);
    return ask_for_interface(&request, interface);
}

static void take_gateway(const struct route_entry *route, void *gateway)
{
    *(struct in6_addr *)gateway = route->gateway;
}

int route_find_gateway(const struct urds_addr *source, const struct urds_addr *destination,
                       struct in6_addr *gateway)
{
    struct route_request request = begin_request(source, 0);

    *gateway = in6addr_any;
    request.route.rtm_src_len = add_address(&request, RTA_SRC, source);
    request.route.rtm_dst_len = add_address(&request, RTA_DST, destination);
    add_attribute(&request, RTA_IP_PROTO, &(uint8_t){IPPROTO_UDP}, sizeof(uint8_t));
    add_attribute(&request, RTA_SPORT, &(uint16_t){htons(source->port)}, sizeof(uint16_t));
    add_attribute(&request, RTA_DPORT, &(uint16_t){htons(destination->port)}, sizeof(uint16_t));
    return ask_kernel(&request, take_gateway, gateway)
               ?: IN6_IS_ADDR_UNSPECIFIED(gateway) ? -ENOENT
                                                   : 0;
}

/* Traffic for a local address leaves by lo, but the route that it matches names the owner. */
int route_find_owner(const struct urds_addr *address, char interface[IF_NAMESIZE])
{
    struct route_request request = begin_request(address, 0);

    request.route.rtm_flags = RTM_F_FIB_MATCH;
    request.route.rtm_dst_len = add_address(&request, RTA_DST, address);
    return ask_for_interface(&request, interface);
}

static bool goes_through(const struct route_entry *route, unsigned interface)
{
    size_t size = route->hops ? RTA_PAYLOAD(route->hops) : 0;
    struct rtnexthop hop;

    for (size_t at = 0; at + sizeof(hop) <= size; at += hop.rtnh_len) {
        memcpy(&hop, (const char *)RTA_DATA(route->hops) + at, sizeof(hop));
        if ((unsigned)hop.rtnh_ifindex == interface)
            return true;
        if (hop.rtnh_len < sizeof(hop))
            break;
    }
    return route->interface == interface;
}

struct route_search {
    const struct local_addresses *addresses;
    const char *name;
    unsigned interface;
    bool found;
};

static bool is_own_subnet(const struct route_search *search, const struct route_entry *route)
{
    for (size_t i = 0; i < search->addresses->count; i++) {
        const struct local_address *own = &search->addresses->list[i];

        if (strcmp(own->interface, search->name) == 0 && route->prefix >= own->prefix &&
            address_is_in_subnet(&route->destination, &own->address, own->prefix))
            return true;
    }
    return IN6_IS_ADDR_LINKLOCAL(&route->destination.ip);
}

static void look_beyond(const struct route_entry *route, void *context)
{
    struct route_search *search = context;

    search->found |= route->type == RTN_UNICAST && goes_through(route, search->interface) &&
                     !is_own_subnet(search, route);
}

bool route_leads_beyond(const struct local_addresses *addresses,
                        const struct local_address *address)
{
    struct route_request request = begin_request(&address->address, NLM_F_DUMP);
    struct route_search search = {addresses, address->interface, if_nametoindex(address->interface),
                                  false};

    if (search.interface)
        ask_kernel(&request, look_beyond, &search);
    return search.found;
}
