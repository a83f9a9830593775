/* Binding, connecting, and the kernel's rules for addresses. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "preload/socket.h"

enum address_form {
    ADDRESS_GOOD,
    ADDRESS_MALFORMED,
    ADDRESS_OTHER_FAMILY,
    ADDRESS_ANY,          /* 0.0.0.0, given as AF_INET */
    ADDRESS_NOT_UNICAST6, /* given as AF_INET6 */
};

static enum address_form classify(const struct urds_addr *addr, bool given_as_ipv4)
{
    uint32_t ipv4 = ntohl(addr->ip.s6_addr32[3]);
    bool is_unicast =
        urds_addr_is_ipv4(addr)
            ? ipv4 != INADDR_ANY && ipv4 != INADDR_BROADCAST && !IN_MULTICAST(ipv4)
            : !IN6_IS_ADDR_UNSPECIFIED(&addr->ip) && !IN6_IS_ADDR_MULTICAST(&addr->ip);

    if (is_unicast)
        return IN6_IS_ADDR_LINKLOCAL(&addr->ip) && !addr->scope_id ? ADDRESS_MALFORMED
                                                                   : ADDRESS_GOOD;
    if (!given_as_ipv4)
        return ADDRESS_NOT_UNICAST6;
    return ipv4 == INADDR_ANY ? ADDRESS_ANY : ADDRESS_MALFORMED;
}

static enum address_form read_address(const void *address, socklen_t length, struct urds_addr *addr)
{
    union {
        struct sockaddr any;
        struct sockaddr_in6 longest;
    } copy;

    if (length < sizeof(sa_family_t))
        return ADDRESS_MALFORMED;
    memcpy(&copy, address, MIN(length, sizeof(copy)));

    bool is_ipv4 = copy.any.sa_family == AF_INET;

    if (!is_ipv4 && copy.any.sa_family != AF_INET6)
        return ADDRESS_OTHER_FAMILY;
    if (length < (is_ipv4 ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6)))
        return ADDRESS_MALFORMED;
    urds_addr_from_sockaddr(addr, &copy.any);
    return classify(addr, is_ipv4);
}

static int check_argument(const struct sockaddr *address, socklen_t length)
{
    if (length > sizeof(struct sockaddr_storage))
        return -EINVAL;
    return address || !length ? 0 : -EFAULT;
}

static bool is_on_other_link(const struct rds_socket *socket, const struct urds_addr *addr)
{
    return addr->scope_id && socket->scope_id && addr->scope_id != socket->scope_id;
}

static int bind_locked(struct rds_socket *socket, const struct urds_addr *local)
{
    if (socket->is_bound || is_on_other_link(socket, local))
        return -EINVAL;
    if (local->port == RDS_PROBE_PORT)
        return urds_addr_is_local(local) ? -EINVAL : -EADDRNOTAVAIL;
    socket->local = *local;

    int result = endpoint_open(socket);

    if (result)
        return result;
    socket->is_bound = true;
    socket->scope_id = local->scope_id;
    return 0;
}

int socket_bind(struct handle handle, const struct sockaddr *address, socklen_t length)
{
    struct urds_addr local;
    int result = check_argument(address, length)
                     ?: (read_address(address, length, &local) ? -EINVAL : socket_lock(handle));

    if (result)
        return result;
    result = bind_locked(handle.socket, &local);
    socket_unlock(handle.socket);
    return result;
}

int socket_connect(struct handle handle, const struct sockaddr *address, socklen_t length)
{
    static const int errors[] = {
        [ADDRESS_MALFORMED] = -EINVAL,
        [ADDRESS_OTHER_FAMILY] = -EAFNOSUPPORT,
        [ADDRESS_ANY] = -EDESTADDRREQ,
        [ADDRESS_NOT_UNICAST6] = -EPROTOTYPE,
    };
    struct rds_socket *socket = handle.socket;
    struct urds_addr peer = {0};
    int result = check_argument(address, length)
                     ?: errors[read_address(address, length, &peer)] ?: socket_lock(handle);

    if (result)
        return result;
    if (socket->is_bound && is_on_other_link(socket, &peer)) {
        result = -EINVAL;
    } else {
        socket->peer = peer;
        socket->is_connected = true;
        socket->scope_id = peer.scope_id ?: socket->scope_id;
    }
    socket_unlock(socket);
    return result;
}

static void write_bytes(const void *whole, socklen_t size, void *address, socklen_t *length)
{
    if (*length)
        memcpy(address, whole, MIN(*length, size));
    *length = size;
}

void address_write(const struct urds_addr *addr, void *address, socklen_t *length)
{
    struct sockaddr_storage whole;

    write_bytes(&whole, urds_addr_to_sockaddr(addr, &whole), address, length);
}

/* Before a bind the name is all zeroes, but for the family of the peer if there is one. */
static void write_no_name(const struct rds_socket *socket, void *address, socklen_t *length)
{
    bool is_ipv6 = socket->is_connected && !urds_addr_is_ipv4(&socket->peer);
    const struct sockaddr_in6 name = {.sin6_family = is_ipv6                ? AF_INET6
                                                     : socket->is_connected ? AF_INET
                                                                            : AF_UNSPEC};

    write_bytes(&name, is_ipv6 ? sizeof(name) : sizeof(struct sockaddr_in), address, length);
}

int socket_name(struct handle handle, bool of_peer, struct sockaddr *address, socklen_t *length)
{
    struct rds_socket *socket = handle.socket;
    int result = socket_lock(handle);

    if (result)
        return result;
    if (of_peer && !socket->is_connected)
        result = -ENOTCONN;
    else if (!length || (*length && !address))
        result = -EFAULT;
    else if ((int)*length < 0)
        result = -EINVAL;
    else if (of_peer || socket->is_bound)
        address_write(of_peer ? &socket->peer : &socket->local, address, length);
    else
        write_no_name(socket, address, length);
    socket_unlock_quietly(socket);
    return result;
}

static int check_reach(struct rds_socket *socket, const struct urds_addr *to)
{
    char source[URDS_ADDR_TEXT], destination[URDS_ADDR_TEXT], text[URDS_EVENT_TEXT];

    if (IN6_ARE_ADDR_EQUAL(&to->ip, &socket->known_local))
        return 0;
    if (urds_addr_is_local(to)) {
        socket->known_local = to->ip;
        return 0;
    }
    snprintf(text, sizeof(text),
             "cannot send from %s to %s, since shared memory reaches only this host",
             urds_addr_host(&socket->local, source), urds_addr_host(to, destination));
    socket_warn(socket, text, "bind to the address of an RDMA device, or give --transport tcp");
    return -ENETUNREACH;
}

int address_of_destination(struct rds_socket *socket, const struct msghdr *header,
                           struct urds_addr *to)
{
    bool is_named = header->msg_name && header->msg_namelen;

    *to = socket->peer;
    if (is_named && (header->msg_namelen < sizeof(struct sockaddr_in) ||
                     read_address(header->msg_name, header->msg_namelen, to)))
        return -EINVAL;
    if (!socket->is_bound || !(is_named || socket->is_connected))
        return -ENOTCONN;
    if (urds_addr_is_ipv4(to) != urds_addr_is_ipv4(&socket->local))
        return -EOPNOTSUPP;
    if (is_on_other_link(socket, to))
        return -EINVAL;
    return socket->reaches_only_this_host ? check_reach(socket, to) : 0;
}
