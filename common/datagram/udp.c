#include <errno.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/datagram/internal.h"
#include "common/fabric/routes.h"

/* This needs struct timespec, and does not include it. */
#include <linux/errqueue.h>

#define BUFFER_BYTES (1 << 20) /* the kernel lowers it to net.core.rmem_max */
#define OLDEST_STAMP_NS (60 * NS_PER_S)
#define FULL_FOR_NS (5 * NS_PER_S)
#define MAX_SOCKETS_A_SOURCE 64U
#define SEND_TRIES 4

struct udp_socket {
    struct source source;
    struct cds_list_head node;
    enum socket_role {
        SOCKET_PROBES,
        SOCKET_ANSWERS,
        SOCKET_GROUP, /* it sends to a group, or is a member of one */
    } role;
    struct urds_addr local; /* with the port that it got */
    uint16_t wanted_port;
    unsigned users;
    int64_t full_until_ns;
};

union control {
    struct cmsghdr align;
    char bytes[256];
};

static int set_option(const struct udp_socket *socket, int level, int name, int value)
{
    return setsockopt(socket->source.fd, level, name, &value, sizeof(value));
}

static bool is_ipv4(const struct udp_socket *socket)
{
    return urds_addr_is_ipv4(&socket->local);
}

static int set_ip_option(const struct udp_socket *socket, int ipv4_name, int ipv6_name, int value)
{
    return is_ipv4(socket) ? set_option(socket, IPPROTO_IP, ipv4_name, value)
                           : set_option(socket, IPPROTO_IPV6, ipv6_name, value);
}

static struct urds_addr ipv4_address(in_addr_t address)
{
    return (struct urds_addr){.ip.s6_addr32 = {0, 0, htonl(0xffff), address}};
}

/* ---- Receiving ---- */

static bool is_control(const struct cmsghdr *control, int level, int type)
{
    return control->cmsg_level == level && control->cmsg_type == type;
}

/* The kernel stamps by the wall clock, which may have been set since. */
static void take_timestamp(struct arrival *arrival, const struct cmsghdr *control)
{
    struct timespec stamp;
    memcpy(&stamp, CMSG_DATA(control), sizeof(stamp));
    int64_t age_ns = clock_wall_ns() - (stamp.tv_sec * NS_PER_S + stamp.tv_nsec);
    arrival->taken_ns = clock_now_ns();
    if (age_ns < 0 || age_ns > OLDEST_STAMP_NS)
        return;
    arrival->arrived_ns = arrival->taken_ns - age_ns;
    arrival->clock = DATAGRAM_CLOCK_KERNEL;
}

static void read_control(struct arrival *arrival, const struct cmsghdr *control)
{
    if (is_control(control, SOL_SOCKET, SCM_TIMESTAMPNS)) {
        take_timestamp(arrival, control);
    } else if (is_control(control, IPPROTO_IP, IP_TTL) ||
               is_control(control, IPPROTO_IPV6, IPV6_HOPLIMIT)) {
        int ttl;
        memcpy(&ttl, CMSG_DATA(control), sizeof(ttl));
        arrival->ttl = (uint8_t)ttl;
    } else if (is_control(control, IPPROTO_IP, IP_PKTINFO)) {
        struct in_pktinfo info;
        memcpy(&info, CMSG_DATA(control), sizeof(info));
        arrival->to.ip = ipv4_address(info.ipi_addr.s_addr).ip;
        arrival->interface = (unsigned)info.ipi_ifindex;
    } else if (is_control(control, IPPROTO_IPV6, IPV6_PKTINFO)) {
        struct in6_pktinfo info;
        memcpy(&info, CMSG_DATA(control), sizeof(info));
        arrival->to.ip = info.ipi6_addr;
        arrival->interface = info.ipi6_ifindex;
    }
}

/* An ICMP error quotes the probe, which names the peer. */
static void take_error(struct datagram_endpoint *endpoint, const struct cmsghdr *control,
                       size_t length)
{
    struct sock_extended_err error;
    struct packet packet;
    struct datagram_peer *peer =
        packet_read(&packet, endpoint->buffer, length) ? peer_of(endpoint, &packet) : NULL;
    memcpy(&error, CMSG_DATA(control), sizeof(error));
    if (!peer || error.ee_errno == EMSGSIZE)
        return;
    if (error.ee_errno == ECONNREFUSED) {
        peer->refused_ns = clock_now_ns();
        peer_fail(peer, DATAGRAM_NO_RESPONDER, "UDP port %u is closed there",
                  peer->route.destination.port);
    } else {
        peer_fail(peer, DATAGRAM_NO_ANSWER, "%s", strerror((int)error.ee_errno));
    }
}

static bool receive(struct datagram_endpoint *endpoint, struct udp_socket *socket, int flags)
{
    struct sockaddr_storage from = {0};
    union control controls;
    struct msghdr message = {.msg_name = &from,
                             .msg_namelen = sizeof(from),
                             .msg_iov = &(struct iovec){endpoint->buffer, sizeof(endpoint->buffer)},
                             .msg_iovlen = 1,
                             .msg_control = &controls,
                             .msg_controllen = sizeof(controls)};
    ssize_t length = recvmsg(socket->source.fd, &message, flags);
    if (length < 0)
        return false;
    struct arrival arrival = {.length = (size_t)length, .socket = socket, .to = socket->local};
    arrival.arrived_ns = arrival.taken_ns = clock_now_ns();
    for (struct cmsghdr *each = CMSG_FIRSTHDR(&message); each; each = CMSG_NXTHDR(&message, each)) {
        if (is_control(each, IPPROTO_IP, IP_RECVERR) ||
            is_control(each, IPPROTO_IPV6, IPV6_RECVERR))
            take_error(endpoint, each, arrival.length);
        else
            read_control(&arrival, each);
    }
    if (flags != MSG_ERRQUEUE && urds_addr_from_sockaddr(&arrival.from, (void *)&from) == 0)
        endpoint_receive(endpoint, &arrival);
    return true;
}

static void take_datagram(struct datagram_endpoint *endpoint, struct source *source)
{
    struct udp_socket *socket = OWNER_OF(source, struct udp_socket, source);
    if (!receive(endpoint, socket, 0) &&
        (socket->role != SOCKET_PROBES || !receive(endpoint, socket, MSG_ERRQUEUE)))
        source_drained(source);
}

/* ---- Sockets ---- */

void udp_release(struct datagram_endpoint *endpoint, struct udp_socket *socket)
{
    if (!socket || --socket->users)
        return;
    source_remove(endpoint, &socket->source);
    close(socket->source.fd);
    cds_list_del(&socket->node);
    free(socket);
}

void udp_close_all(struct datagram_endpoint *endpoint)
{
    for (struct cds_list_head *node = endpoint->sockets.next, *next; node != &endpoint->sockets;
         node = next) {
        next = node->next;
        udp_release(endpoint, OWNER_OF(node, struct udp_socket, node));
    }
}

/* Keeps errno. Returns NULL. */
static struct udp_socket *discard(struct datagram_endpoint *endpoint, struct udp_socket *socket)
{
    int error = errno;
    udp_release(endpoint, socket);
    errno = error;
    return NULL;
}

/* The socket is not bound yet. Returns NULL, with errno set, if it fails. */
static struct udp_socket *open_socket(struct datagram_endpoint *endpoint,
                                      const struct urds_addr *local, enum socket_role role)
{
    struct udp_socket *opened = malloc(sizeof(*opened));
    int fd = opened ? socket(urds_addr_is_ipv4(local) ? AF_INET : AF_INET6,
                             SOCK_DGRAM | SOCK_CLOEXEC, IPPROTO_UDP)
                    : -1;
    if (fd < 0) {
        free(opened);
        return NULL;
    }
    *opened = (struct udp_socket){.source = {.take = take_datagram, .fd = fd},
                                  .role = role,
                                  .local = *local,
                                  .wanted_port = local->port,
                                  .users = 1};
    cds_list_add(&opened->node, &endpoint->sockets);
    if (source_add(endpoint, &opened->source) < 0 ||
        set_option(opened, SOL_SOCKET, SO_TIMESTAMPNS, 1) < 0 ||
        set_option(opened, SOL_SOCKET, SO_RCVBUF, BUFFER_BYTES) < 0 ||
        set_option(opened, SOL_SOCKET, SO_SNDBUF, BUFFER_BYTES) < 0 ||
        (!is_ipv4(opened) && set_option(opened, IPPROTO_IPV6, IPV6_V6ONLY, 1) < 0) ||
        (role == SOCKET_PROBES && set_ip_option(opened, IP_RECVTTL, IPV6_RECVHOPLIMIT, 1) < 0) ||
        (role == SOCKET_PROBES ? set_ip_option(opened, IP_RECVERR, IPV6_RECVERR, 1)
                               : set_ip_option(opened, IP_PKTINFO, IPV6_RECVPKTINFO, 1)) < 0)
        return discard(endpoint, opened);
    return opened;
}

static bool bind_socket(struct udp_socket *socket)
{
    struct sockaddr_storage address;
    socklen_t length = urds_addr_to_sockaddr(&socket->local, &address);
    return bind(socket->source.fd, (void *)&address, length) == 0 &&
           getsockname(socket->source.fd, (void *)&address, &length) == 0 &&
           urds_addr_from_sockaddr(&socket->local, (void *)&address) == 0;
}

static int listen_on(struct datagram_endpoint *endpoint, const struct urds_addr *local,
                     char detail[DATAGRAM_DETAIL_TEXT])
{
    char text[URDS_ADDR_TEXT];
    struct udp_socket *socket = open_socket(endpoint, local, SOCKET_ANSWERS);
    if (socket && bind_socket(socket))
        return 0;
    int error = errno;
    return explain_error(detail, -error, "cannot bind UDP %s: %s", urds_addr_text(local, text),
                         strerror(error));
}

int udp_listen(struct datagram_endpoint *endpoint, char detail[DATAGRAM_DETAIL_TEXT])
{
    const struct urds_addr *local = &endpoint->settings.local;
    int result = listen_on(endpoint, local, detail);
    if (!IN6_IS_ADDR_UNSPECIFIED(&local->ip) || (result < 0 && result != -EAFNOSUPPORT))
        return result;
    struct urds_addr any = ipv4_address(INADDR_ANY);
    any.port = local->port;
    return listen_on(endpoint, &any, detail);
}

/* A source that has as many sockets as it may is given one, even if that is full. */
static struct udp_socket *find_socket(const struct datagram_peer *peer)
{
    struct cds_list_head *sockets = &peer->endpoint->sockets;
    int64_t now_ns = clock_now_ns();
    unsigned count = 0;
    for (struct cds_list_head *node = sockets->next; node != sockets; node = node->next) {
        struct udp_socket *socket = OWNER_OF(node, struct udp_socket, node);
        if (socket->role == SOCKET_PROBES && socket->wanted_port == peer->route.source_port &&
            IN6_ARE_ADDR_EQUAL(&socket->local.ip, &peer->route.source.ip) &&
            socket->local.scope_id == peer->route.source.scope_id &&
            (socket->full_until_ns <= now_ns || ++count == MAX_SOCKETS_A_SOURCE)) {
            socket->users++;
            return socket;
        }
    }
    return NULL;
}

/* For IPv4 the source address chooses the interface. */
static bool aim_at_group(const struct udp_socket *socket)
{
    char interface[IF_NAMESIZE];
    if (set_ip_option(socket, IP_MULTICAST_TTL, IPV6_MULTICAST_HOPS, HOP_LIMIT) < 0)
        return false;
    if (is_ipv4(socket))
        return true;
    errno = -route_find_owner(&socket->local, interface);
    return !errno &&
           set_option(socket, IPPROTO_IPV6, IPV6_MULTICAST_IF, (int)if_nametoindex(interface)) == 0;
}

static struct udp_socket *open_for(const struct datagram_peer *peer)
{
    struct urds_addr local = peer->route.source;
    local.port = peer->route.source_port;
    struct udp_socket *socket =
        open_socket(peer->endpoint, &local, peer->is_group ? SOCKET_GROUP : SOCKET_PROBES);
    if (!socket)
        return NULL;
    bool is_bound = bind_socket(socket);
    if (!is_bound && errno == EADDRINUSE) {
        socket->local.port = 0;
        is_bound = bind_socket(socket);
    }
    return is_bound && (!peer->is_group || aim_at_group(socket)) ? socket
                                                                 : discard(peer->endpoint, socket);
}

int udp_attach(struct datagram_peer *peer)
{
    char detail[DATAGRAM_DETAIL_TEXT], host[URDS_ADDR_TEXT];
    struct udp_socket *socket = (peer->is_group ? NULL : find_socket(peer)) ?: open_for(peer);
    if (!socket) {
        int error = errno;
        explain_error(detail, 0, "cannot open a UDP socket on %s: %s",
                      urds_addr_host(&peer->route.source, host), strerror(error));
        return peer_fail_locally(peer, -error, detail);
    }
    udp_release(peer->endpoint, peer->socket);
    peer->socket = socket;
    peer->status.source_port = socket->local.port;
    peer->status.destination_port = peer->route.destination.port;
    if (peer->is_group)
        peer_resolved(peer);
    return 0;
}

/* A socket on the wildcard address gets the traffic of every group that the host is in, so beside
 * one of those this socket only has to hold the membership. */
struct udp_socket *udp_join(struct datagram_endpoint *endpoint, const struct urds_addr *group,
                            unsigned interface)
{
    const struct urds_addr *local = &endpoint->settings.local;
    const struct urds_addr any = ipv4_address(INADDR_ANY);
    bool is_wildcard =
        IN6_IS_ADDR_UNSPECIFIED(&local->ip) || IN6_ARE_ADDR_EQUAL(&local->ip, &any.ip);
    struct group_req request = {.gr_interface = interface};
    struct udp_socket *socket = open_socket(endpoint, group, SOCKET_GROUP);
    if (!socket)
        return NULL;
    socket->local.scope_id = is_ipv4(socket) ? 0 : interface;
    urds_addr_to_sockaddr(group, &request.gr_group);
    if ((!is_wildcard &&
         (set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1) < 0 || !bind_socket(socket))) ||
        setsockopt(socket->source.fd, is_ipv4(socket) ? IPPROTO_IP : IPPROTO_IPV6, MCAST_JOIN_GROUP,
                   &request, sizeof(request)) < 0)
        return discard(endpoint, socket);
    return socket;
}

/* ---- Sending ---- */

static void add_control(struct msghdr *message, int level, int type, const void *data, size_t size)
{
    struct cmsghdr *control = (void *)((char *)message->msg_control + message->msg_controllen);
    *control = (struct cmsghdr){.cmsg_len = CMSG_LEN(size), .cmsg_level = level, .cmsg_type = type};
    memcpy(CMSG_DATA(control), data, size);
    message->msg_controllen += CMSG_SPACE(size);
}

/* A datagram that this host's firewall or queue drops counts as sent, and so as lost on its way. */
static int send_buffer(struct datagram_endpoint *endpoint, const struct udp_socket *socket,
                       const struct urds_addr *from, const struct urds_addr *to, int tos,
                       size_t length)
{
    struct sockaddr_storage address;
    union control controls = {.bytes = {0}};
    struct msghdr message = {.msg_name = &address,
                             .msg_namelen = urds_addr_to_sockaddr(to, &address),
                             .msg_iov = &(struct iovec){endpoint->buffer, length},
                             .msg_iovlen = 1,
                             .msg_control = &controls};
    if (is_ipv4(socket)) {
        const struct in_pktinfo info = {.ipi_spec_dst.s_addr = from->ip.s6_addr32[3]};
        add_control(&message, IPPROTO_IP, IP_PKTINFO, &info, sizeof(info));
        add_control(&message, IPPROTO_IP, IP_TOS, &tos, sizeof(tos));
    } else {
        const struct in6_pktinfo info = {.ipi6_addr = from->ip, .ipi6_ifindex = from->scope_id};
        add_control(&message, IPPROTO_IPV6, IPV6_PKTINFO, &info, sizeof(info));
        add_control(&message, IPPROTO_IPV6, IPV6_TCLASS, &tos, sizeof(tos));
    }
    return sendmsg(socket->source.fd, &message, 0) >= 0 || errno == EPERM || errno == ENOBUFS
               ? 0
               : -errno;
}

/* A send can fail with the ICMP error of an earlier one, to any peer, so it is tried again. And
 * probes for hosts that do not answer ARP fill the socket for seconds, so the others move on. */
int udp_send(struct datagram_peer *peer, size_t length)
{
    char detail[DATAGRAM_DETAIL_TEXT];
    int result = -EAGAIN;
    for (int try = 0; try < SEND_TRIES && result < 0; try++) {
        result = send_buffer(peer->endpoint, peer->socket, &peer->route.source,
                             &peer->route.destination, peer->route.tos, length);
        if (result == -EAGAIN && !peer->route.source_port && !peer->is_group) {
            peer->socket->full_until_ns = clock_now_ns() + FULL_FOR_NS;
            udp_attach(peer);
        }
    }
    if (result == 0)
        return 0;
    explain_error(detail, 0, "cannot send: %s", strerror(-result));
    if (result != -ENETUNREACH && result != -EHOSTUNREACH)
        return peer_fail_locally(peer, result, detail);
    peer_fail(peer, DATAGRAM_NO_ANSWER, "%s", detail);
    return result;
}

/* An answer comes from the address that was asked, so the kernel refuses to send one for a
 * broadcast. */
bool udp_may_answer(const struct arrival *arrival)
{
    return arrival->socket->role == SOCKET_ANSWERS && !datagram_is_group(&arrival->to);
}

int udp_answer(struct datagram_endpoint *endpoint, const struct arrival *arrival, uint8_t tos)
{
    struct urds_addr from = arrival->to;
    from.scope_id = IN6_IS_ADDR_LINKLOCAL(&from.ip) ? arrival->interface : 0;
    return send_buffer(endpoint, arrival->socket, &from, &arrival->from, tos, arrival->length);
}
