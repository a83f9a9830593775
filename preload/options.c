/* Socket options and ioctls. */
#include "preload/libc.h"

#include <string.h>
#include <sys/param.h>

#include "preload/socket.h"

/* The newer number of SO_TIMESTAMP, which older headers lack. */
#define SO_TIMESTAMP_64 63

static uint32_t read_size(int fd, int name)
{
    int size = 0;

    NEXT(getsockopt)(fd, SOL_SOCKET, name, &size, &(socklen_t){sizeof(size)});
    return (uint32_t)size;
}

static int64_t read_timeout(int fd, int name)
{
    struct timeval time = {0};

    NEXT(getsockopt)(fd, SOL_SOCKET, name, &time, &(socklen_t){sizeof(time)});
    return MIN(time.tv_sec, INT32_MAX) * NS_PER_S + time.tv_usec * NS_PER_US;
}

void options_read_back(struct rds_socket *socket, int fd)
{
    socket->send_buffer = read_size(fd, SO_SNDBUF);
    socket->receive_buffer = read_size(fd, SO_RCVBUF);
    socket->send_timeout = read_timeout(fd, SO_SNDTIMEO);
    socket->receive_timeout = read_timeout(fd, SO_RCVTIMEO);
    endpoint_set(socket, URDS_SET_SEND_BUFFER, socket->send_buffer);
    endpoint_set(socket, URDS_SET_RECEIVE_BUFFER, socket->receive_buffer);
}

/* The kernel checks, doubles and caps the values just as it would for an RDS socket. */
static int set_generic(struct rds_socket *socket, int fd, int name, const void *value,
                       socklen_t length)
{
    if (name == SO_TIMESTAMP || name == SO_TIMESTAMP_64)
        return -ENOPROTOOPT;
    if (NEXT(setsockopt)(fd, SOL_SOCKET, name, value, length))
        return -errno;
    options_read_back(socket, fd);
    return 0;
}

/* The kernel goes by the length, and does not look at the family. */
static int cancel(struct rds_socket *socket, const void *value, socklen_t length)
{
    union {
        struct sockaddr any;
        struct sockaddr_in6 longest;
    } address;
    struct urds_addr peer;

    if (!socket->is_bound)
        return -ENOTCONN;
    if (length < sizeof(struct sockaddr_in))
        return -EINVAL;
    memcpy(&address, value, MIN(length, sizeof(address)));
    address.any.sa_family = length < sizeof(address) ? AF_INET : AF_INET6;
    if (socket->endpoint && !urds_addr_from_sockaddr(&peer, &address.any)) {
        urds_cancel(socket->endpoint, &peer);
        readiness_update(socket);
    }
    return 0;
}

static int set_flag(bool *flag, const void *value, socklen_t length)
{
    int number;

    if (length < sizeof(number))
        return -EINVAL;
    memcpy(&number, value, sizeof(number));
    *flag = number;
    return 0;
}

static int set_monitoring(struct rds_socket *socket, const void *value, socklen_t length)
{
    int result = set_flag(&socket->monitors_congestion, value, length);

    if (!socket->monitors_congestion)
        socket->uncongested = 0;
    return result;
}

static bool has_transport(const struct rds_socket *socket)
{
    return socket->is_bound || socket->transport;
}

static int set_transport(struct rds_socket *socket, const void *value, socklen_t length)
{
    int kind;

    if (has_transport(socket))
        return -EOPNOTSUPP;
    if (length != sizeof(kind))
        return -EINVAL;
    memcpy(&kind, value, sizeof(kind));
    if (kind != RDS_TRANS_IB && kind != RDS_TRANS_TCP)
        return kind < 0 || kind >= RDS_TRANS_COUNT ? -EINVAL : -ENOPROTOOPT;
    socket->transport = kind == RDS_TRANS_IB ? URDS_TRANSPORT_VERBS : URDS_TRANSPORT_TCP;
    return 0;
}

/* A gateway chooses for itself, and shows its choice in the path to any peer. */
static int transport_number(struct rds_socket *socket)
{
    struct urds_link_info link = {.size = sizeof(link), .path.transport = socket->transport};

    if (!has_transport(socket))
        return RDS_TRANS_NONE;
    if (!socket->transport && socket->endpoint) {
        struct urds_addr other = socket->local;

        other.ip.s6_addr[sizeof(other.ip) - 1] ^= 1;
        urds_link(socket->endpoint, &other, &link);
    }
    if (link.path.transport == URDS_TRANSPORT_SHM)
        return RDS_TRANS_LOOP;
    return link.path.transport == URDS_TRANSPORT_TCP ? RDS_TRANS_TCP : RDS_TRANS_IB;
}

static int map(struct rds_socket *socket, int name, const void *value, socklen_t length)
{
    struct rds_get_mr_args arguments;
    struct rds_get_mr_for_dest_args longer;

    if (length != (name == RDS_GET_MR ? sizeof(arguments) : sizeof(longer)))
        return -EINVAL;
    if (name == RDS_GET_MR) {
        memcpy(&arguments, value, sizeof(arguments));
    } else {
        memcpy(&longer, value, sizeof(longer));
        arguments = (struct rds_get_mr_args){longer.vec, longer.cookie_addr, longer.flags};
    }
    return remote_map(socket, &arguments);
}

static int unmap(struct rds_socket *socket, const void *value, socklen_t length)
{
    struct rds_free_mr_args arguments;

    if (length != sizeof(arguments))
        return -EINVAL;
    memcpy(&arguments, value, sizeof(arguments));
    /* Cookie 0 asks to flush the keys that were freed, and ours end at once. */
    if (!arguments.cookie)
        return has_transport(socket) ? 0 : -EINVAL;
    return remote_unmap(socket, arguments.cookie);
}

static int set_own(struct rds_socket *socket, int name, const void *value, socklen_t length)
{
    if (length && !value)
        return -EFAULT;
    switch (name) {
    case RDS_CANCEL_SENT_TO:
        return cancel(socket, value, length);
    case RDS_GET_MR:
    case RDS_GET_MR_FOR_DEST:
        return map(socket, name, value, length);
    case RDS_FREE_MR:
        return unmap(socket, value, length);
    case RDS_RECVERR:
        return set_flag(&socket->reports_errors, value, length);
    case RDS_CONG_MONITOR:
        return set_monitoring(socket, value, length);
    case SO_RDS_TRANSPORT:
        return set_transport(socket, value, length);
    default:
        return -ENOPROTOOPT;
    }
}

int socket_set_option(struct handle handle, int fd, int level, int name, const void *value,
                      socklen_t length)
{
    bool needs_endpoint = level == SOL_RDS && (name == RDS_GET_MR || name == RDS_GET_MR_FOR_DEST);

    if ((int)length < 0)
        return -EINVAL;
    if (level != SOL_SOCKET && level != SOL_RDS)
        return -ENOPROTOOPT;

    int result = needs_endpoint ? socket_use(handle) : socket_lock(handle);

    if (result)
        return result;
    result = level == SOL_SOCKET ? set_generic(handle.socket, fd, name, value, length)
                                 : set_own(handle.socket, name, value, length);
    socket_unlock(handle.socket);
    return result;
}

static int get_generic(int fd, int name, void *value, socklen_t *length)
{
    if (NEXT(getsockopt)(fd, SOL_SOCKET, name, value, length))
        return -errno;
    if (name == SO_DOMAIN && *length)
        memcpy(value, &(int){AF_RDS}, *length);
    return 0;
}

static int get_own(struct handle handle, int name, void *value, socklen_t *length)
{
    int number;

    if (*length < sizeof(number))
        return -EINVAL;

    int result = value ? socket_lock(handle) : -EFAULT;

    if (result)
        return result;
    number = name == RDS_RECVERR ? handle.socket->reports_errors : transport_number(handle.socket);
    socket_unlock(handle.socket);
    memcpy(value, &number, sizeof(number));
    *length = sizeof(number);
    return 0;
}

int socket_get_option(struct handle handle, int fd, int level, int name, void *value,
                      socklen_t *length)
{
    if (level == SOL_SOCKET)
        return get_generic(fd, name, value, length);
    if (level != SOL_RDS)
        return -ENOPROTOOPT;
    if (!length)
        return -EFAULT;
    if (name == RDS_RECVERR || name == SO_RDS_TRANSPORT)
        return get_own(handle, name, value, length);
    return table_read(name, value, length);
}

void socket_set_nonblocking(struct handle handle, bool is_nonblocking)
{
    if (socket_lock(handle))
        return;
    handle.socket->is_nonblocking = is_nonblocking;
    socket_unlock_quietly(handle.socket);
}

static int set_tos(struct rds_socket *socket, uint8_t tos)
{
    if (!has_transport(socket))
        return -ENOTTY;
    if (socket->tos || socket->has_sent)
        return -EINVAL;
    socket->tos = tos;
    return tos ? endpoint_set(socket, URDS_SET_TOS, tos) : 0;
}

static int control_tos(struct handle handle, unsigned long request, uint8_t *tos)
{
    int result = tos ? socket_lock(handle) : -EFAULT;

    if (result)
        return result;
    if (request == SIOCRDSSETTOS)
        result = set_tos(handle.socket, *tos);
    else
        *tos = handle.socket->tos;
    socket_unlock(handle.socket);
    return result;
}

int socket_ioctl(struct handle handle, int fd, unsigned long request, void *argument)
{
    if (request == SIOCRDSSETTOS || request == SIOCRDSGETTOS)
        return control_tos(handle, request, argument);
    if (request == SIOCINQ || request == SIOCOUTQ)
        return -ENOTTY;

    int result = NEXT(ioctl)(fd, request, argument);

    if (result < 0)
        return -errno;
    if (request == FIONBIO)
        socket_set_nonblocking(handle, *(int *)argument);
    return result;
}
