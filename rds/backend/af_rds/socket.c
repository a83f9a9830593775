#include "rds/backend/af_rds/socket.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "rds/backend/af_rds/detect.h"
#include "rds/base/error.h"

#define ORACLE_SO_RDS_TRANSPORT 9
#define TABLE_TRIES 16

static bool can_get(const struct kernel_socket *socket, int option)
{
    return !getsockopt(socket->fd, socket->level, option, &(int){0}, &(socklen_t){sizeof(int)});
}

int kernel_socket_open(struct kernel_socket *opened)
{
    *opened = (struct kernel_socket){.fd = -1};
    if (!kernel_has_rds())
        return explain(-EAFNOSUPPORT,
                       "kernel RDS is not loaded; `modprobe rds_rdma` or `modprobe rds_tcp`, or "
                       "use another transport. A peer that has kernel RDS can also be reached "
                       "through a gateway: see urds(7)");
    opened->level = kernel_level();
    opened->fd = socket(kernel_family(), SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (opened->fd < 0)
        return explain(-errno, "cannot open a kernel RDS socket: %m");
    opened->is_oracle =
        !can_get(opened, SO_RDS_TRANSPORT) && can_get(opened, ORACLE_SO_RDS_TRANSPORT);
    return 0;
}

/* Left to itself, the kernel takes whichever transport was loaded first, so that a test of the
 * fabric could pass over TCP. */
static int choose_transport(const struct kernel_socket *socket, enum kernel_transport transport)
{
    int number = transport == KERNEL_OVER_RDMA ? RDS_TRANS_IB : RDS_TRANS_TCP;

    if (transport != KERNEL_OVER_LOOPBACK &&
        setsockopt(socket->fd, socket->level,
                   socket->is_oracle ? ORACLE_SO_RDS_TRANSPORT : SO_RDS_TRANSPORT, &number,
                   sizeof(number)))
        return explain(-errno, "kernel RDS does not let its transport be chosen: %m");
    return 0;
}

static int explain_bind(enum kernel_transport transport, const struct urds_addr *local)
{
    char name[URDS_ADDR_TEXT];
    int error = errno;

    urds_addr_text(local, name);
    if (error == EADDRINUSE)
        return explain(-error, "kernel RDS port %s is in use; `rds-info -k` lists the sockets",
                       name);
    if (error == EINVAL && local->port == 1)
        return explain(-error, "kernel RDS keeps port 1 for itself; use another");
    return explain(
        error == ENOPROTOOPT ? -EADDRNOTAVAIL : -error, "kernel RDS cannot use %s%s", name,
        transport == KERNEL_OVER_RDMA ? " over RDMA; check that its port is up, with `rdma link`"
                                      : "; check `ip address`");
}

int kernel_socket_bind(const struct kernel_socket *socket, enum kernel_transport transport,
                       struct urds_addr *local, uint8_t tos)
{
    struct sockaddr_storage storage;
    struct sockaddr *address = (struct sockaddr *)&storage;
    socklen_t length = urds_addr_to_sockaddr(local, &storage);
    int result = choose_transport(socket, transport);

    if (result)
        return result;
    if (bind(socket->fd, address, length) || getsockname(socket->fd, address, &length))
        return explain_bind(transport, local);
    if (tos && transport != KERNEL_OVER_LOOPBACK && ioctl(socket->fd, SIOCRDSSETTOS, &tos))
        return explain(-errno, "kernel RDS refuses type of service %u: %m; leave it 0", tos);
    return urds_addr_from_sockaddr(local, address);
}

/* The kernel says how much room it needs, but the table may have grown by the next call. */
int kernel_table_read(const struct kernel_socket *socket, int option, struct kernel_table *table)
{
    table->count = 0;
    for (int i = 0; i < TABLE_TRIES; i++) {
        socklen_t length = (socklen_t)table->room;
        int size = getsockopt(socket->fd, socket->level, option, table->records, &length);

        if (size >= 0) {
            table->record_size = (size_t)size;
            table->count = size ? length / table->record_size : 0;
            return 0;
        }
        if (errno != ENOSPC)
            return -errno;

        size_t room = min_u64(2 * (size_t)length, INT_MAX);
        uint8_t *records = room ? calloc(room, 1) : NULL;

        if (!records)
            return -ENOMEM;
        free(table->records);
        table->records = records;
        table->room = room;
    }
    return -ENOSPC;
}
