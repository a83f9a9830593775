#include "rds/socket/tcp_socket.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof(value));
}

static int close_with_error(int fd, int error)
{
    close(fd);
    return -error;
}

static int bound_socket(const struct urds_addr *local)
{
    struct sockaddr_storage name;
    socklen_t length = urds_addr_to_sockaddr(local, &name);
    int fd = socket(name.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return -errno;
    /* Accepted sockets inherit these two options. */
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    /* This leaves the choice of a port to connect, which can use one port for many destinations. */
    set_option(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
    if (name.ss_family == AF_INET6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    return bind(fd, (const struct sockaddr *)&name, length) ? close_with_error(fd, errno) : fd;
}

int tcp_socket_bind(const struct urds_addr *local)
{
    const struct urds_addr any_ipv4 = {.ip.s6_addr = {[10] = 0xff, 0xff}, .port = local->port};
    int fd = bound_socket(local);

    return fd == -EAFNOSUPPORT && IN6_IS_ADDR_UNSPECIFIED(&local->ip) ? bound_socket(&any_ipv4)
                                                                      : fd;
}

int tcp_socket_connect(const struct urds_addr *local, const struct urds_addr *remote, uint8_t tos)
{
    struct sockaddr_storage name;
    socklen_t length = urds_addr_to_sockaddr(remote, &name);
    int fd = bound_socket(&(struct urds_addr){.ip = local->ip, .scope_id = local->scope_id});

    if (fd < 0)
        return fd;
    tcp_socket_set_tos(fd, tos);
    if (!connect(fd, (struct sockaddr *)&name, length) || errno == EINPROGRESS)
        return fd;
    /* The bind succeeded, so here EADDRNOTAVAIL means that there are no free ports. */
    return close_with_error(fd, errno == EADDRNOTAVAIL ? EADDRINUSE : errno);
}

bool tcp_socket_addresses(int fd, struct urds_addr *local, struct urds_addr *remote)
{
    struct sockaddr_storage here, there;

    return !getsockname(fd, (struct sockaddr *)&here, &(socklen_t){sizeof(here)}) &&
           !getpeername(fd, (struct sockaddr *)&there, &(socklen_t){sizeof(there)}) &&
           !urds_addr_from_sockaddr(local, (struct sockaddr *)&here) &&
           !urds_addr_from_sockaddr(remote, (struct sockaddr *)&there);
}

/* An IPv6 socket may carry IPv4, so it needs both options. An IPv4 socket refuses the second. */
void tcp_socket_set_tos(int fd, uint8_t tos)
{
    set_option(fd, IPPROTO_IP, IP_TOS, tos);
    set_option(fd, IPPROTO_IPV6, IPV6_TCLASS, tos);
}

void tcp_socket_keep_alive(int fd, int seconds, int probes)
{
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, seconds);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, seconds);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, probes);
}
