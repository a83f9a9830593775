#include "common/paths/hop_socket.h"

#include <errno.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include <linux/errqueue.h>
#include <linux/in6.h>

/* The headers of Linux 4.18 hide these from a program that uses the C library's too. */
#ifndef IPV6_FLOWLABEL_MGR
#define IPV6_FLOWLABEL_MGR 32
#define IPV6_FLOWINFO_SEND 33
#endif

#define MAX_PAYLOAD 9216U
#define MAX_READS 256U /* at one go, so that a flood cannot hold up the caller */
#define IPV4_MAX_HEADER 60U

/* The start of a probe's payload. */
struct hop_mark {
    char magic[7];
    uint8_t ttl;
};

/* The start of an echo, in either family. A raw socket gets every reply from its router, so the
 * process and the socket tell which are its own. */
struct echo_head {
    uint8_t type, code;
    uint16_t checksum, identifier, sequence;
    int32_t process, fd;
};

static const struct hop_mark blank_mark = {.magic = {'u', 'r', 'd', 's', 'h', 'o', 'p'}};

static bool is_ipv4(const struct flow_header *header)
{
    return urds_addr_is_ipv4(&header->source);
}

static int set_ip_option(int fd, const struct flow_header *header, int ipv4_name, int ipv6_name,
                         int value)
{
    return setsockopt(fd, is_ipv4(header) ? IPPROTO_IP : IPPROTO_IPV6,
                      is_ipv4(header) ? ipv4_name : ipv6_name, &value, sizeof(value));
}

static int close_after_error(int fd)
{
    int error = errno;
    close(fd);
    return -error;
}

static int bind_source(int fd, const struct flow_header *header, uint16_t port)
{
    struct sockaddr_storage local;
    struct urds_addr source = header->source;
    source.port = port;
    socklen_t length = urds_addr_to_sockaddr(&source, &local);
    return bind(fd, (struct sockaddr *)&local, length)
               ?: set_ip_option(fd, header, IP_TOS, IPV6_TCLASS, header->tos);
}

/* A kernel may refuse to send a label that the socket has not leased. */
static int choose_label(int fd, const struct flow_header *header)
{
    struct in6_flowlabel_req lease = {.flr_dst = header->destination.ip,
                                      .flr_label = htonl(header->label),
                                      .flr_action = IPV6_FL_A_GET,
                                      .flr_share = IPV6_FL_S_ANY,
                                      .flr_flags = IPV6_FL_F_CREATE};
    if (!header->has_label || is_ipv4(header))
        return 0;
    if (!header->label)
        return set_ip_option(fd, header, 0, IPV6_AUTOFLOWLABEL, 0);
    return setsockopt(fd, IPPROTO_IPV6, IPV6_FLOWLABEL_MGR, &lease, sizeof(lease))
               ?: set_ip_option(fd, header, 0, IPV6_FLOWINFO_SEND, 1);
}

/* It is never connected, since the kernel gives the packets of a connected socket a random hash,
 * which decides their flow label and their way through a router on the same host. */
int hop_socket_open(const struct flow_header *header)
{
    int fd =
        socket(is_ipv4(header) ? AF_INET : AF_INET6, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    if (bind_source(fd, header, header->source.port) < 0 || choose_label(fd, header) < 0 ||
        set_ip_option(fd, header, IP_RECVERR, IPV6_RECVERR, 1) < 0)
        return close_after_error(fd);
    return fd;
}

bool hop_socket_send(int fd, const struct flow_header *header, unsigned ttl)
{
    uint8_t payload[MAX_PAYLOAD] = {0};
    struct hop_mark mark = blank_mark;
    struct sockaddr_storage to;
    socklen_t length = urds_addr_to_sockaddr(&header->destination, &to);
    size_t size = MIN(MAX(header->size, sizeof(mark)), sizeof(payload));
    mark.ttl = (uint8_t)ttl;
    memcpy(payload, &mark, sizeof(mark));
    if (!is_ipv4(header))
        ((struct sockaddr_in6 *)&to)->sin6_flowinfo = htonl(header->label);
    if (set_ip_option(fd, header, IP_TTL, IPV6_UNICAST_HOPS, (int)ttl) < 0)
        return false;
    /* The first try may only report the answer to an earlier probe. */
    for (unsigned tries = 0; tries < 2; tries++)
        if (sendto(fd, payload, size, 0, (struct sockaddr *)&to, length) >= 0)
            return true;
    return false;
}

static bool find_router(struct msghdr *message, struct in6_addr *router)
{
    for (struct cmsghdr *each = CMSG_FIRSTHDR(message); each; each = CMSG_NXTHDR(message, each)) {
        struct sock_extended_err *error = (void *)CMSG_DATA(each);
        struct urds_addr offender;
        if (each->cmsg_type != (each->cmsg_level == IPPROTO_IP ? IP_RECVERR : IPV6_RECVERR))
            continue;
        bool has_expired =
            (error->ee_origin == SO_EE_ORIGIN_ICMP && error->ee_type == ICMP_TIME_EXCEEDED) ||
            (error->ee_origin == SO_EE_ORIGIN_ICMP6 && error->ee_type == ICMP6_TIME_EXCEEDED);
        if (!has_expired || urds_addr_from_sockaddr(&offender, SO_EE_OFFENDER(error)) < 0)
            return false;
        *router = offender.ip;
        return true;
    }
    return false;
}

bool hop_socket_receive(int fd, struct hop_answer *answer)
{
    for (unsigned reads = 0; reads < MAX_READS; reads++) {
        _Alignas(struct cmsghdr) char control[256];
        struct sockaddr_storage destination;
        struct hop_mark mark = {0};
        struct msghdr message = {.msg_name = &destination,
                                 .msg_namelen = sizeof(destination),
                                 .msg_iov = &(struct iovec){&mark, sizeof(mark)},
                                 .msg_iovlen = 1,
                                 .msg_control = control,
                                 .msg_controllen = sizeof(control)};
        if (recvmsg(fd, &message, MSG_ERRQUEUE) < 0)
            return false;
        answer->ttl = memcmp(mark.magic, blank_mark.magic, sizeof(mark.magic)) ? 0 : mark.ttl;
        if (find_router(&message, &answer->router) &&
            urds_addr_from_sockaddr(&answer->destination, (struct sockaddr *)&destination) == 0)
            return true;
    }
    return false;
}

int echo_socket_open(const struct flow_header *header, const struct in6_addr *router)
{
    struct sockaddr_storage to;
    int family = is_ipv4(header) ? AF_INET : AF_INET6, flags = SOCK_NONBLOCK | SOCK_CLOEXEC;
    int protocol = is_ipv4(header) ? IPPROTO_ICMP : IPPROTO_ICMPV6;
    int fd = socket(family, SOCK_DGRAM | flags, protocol);
    if (fd < 0)
        fd = socket(family, SOCK_RAW | flags, protocol);
    if (fd < 0)
        return -errno;
    socklen_t length = urds_addr_to_sockaddr(&(struct urds_addr){.ip = *router}, &to);
    if (bind_source(fd, header, 0) < 0 || connect(fd, (struct sockaddr *)&to, length) < 0)
        return close_after_error(fd);
    return fd;
}

/* The rest of the message is zeros, which add nothing. */
static uint16_t checksum_of(const struct echo_head *head)
{
    uint16_t words[sizeof(*head) / sizeof(uint16_t)];
    uint32_t sum = 0;
    memcpy(words, head, sizeof(words));
    for (size_t i = 0; i < sizeof(words) / sizeof(words[0]); i++)
        sum += words[i];
    while (sum > UINT16_MAX)
        sum = (sum & UINT16_MAX) + (sum >> 16);
    return (uint16_t)~sum;
}

bool echo_socket_send(int fd, const struct flow_header *header, uint16_t sequence)
{
    uint8_t message[MAX_PAYLOAD] = {0};
    struct echo_head head = {.type = is_ipv4(header) ? ICMP_ECHO : ICMP6_ECHO_REQUEST,
                             .sequence = htons(sequence),
                             .process = getpid(),
                             .fd = fd};
    size_t size = offsetof(struct echo_head, process) + header->size;
    head.checksum = checksum_of(&head);
    memcpy(message, &head, sizeof(head));
    return send(fd, message, MIN(MAX(size, sizeof(head)), sizeof(message)), 0) >= 0;
}

unsigned echo_socket_receive(int fd, const struct flow_header *header)
{
    unsigned replies = 0;
    for (unsigned reads = 0; reads < MAX_READS; reads++) {
        uint8_t bytes[IPV4_MAX_HEADER + sizeof(struct echo_head)] = {0};
        struct echo_head head;
        if (recv(fd, bytes, sizeof(bytes), 0) < 0)
            break;
        /* Only a raw IPv4 socket gives the IP header too, and no reply's type looks like that. */
        size_t start = is_ipv4(header) && bytes[0] >> 4 == IPVERSION ? 4 * (bytes[0] & 0xfU) : 0;
        memcpy(&head, bytes + start, sizeof(head));
        replies += head.type == (is_ipv4(header) ? ICMP_ECHOREPLY : ICMP6_ECHO_REPLY) &&
                   head.process == getpid() && head.fd == fd;
    }
    return replies;
}
