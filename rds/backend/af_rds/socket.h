/* An AF_RDS socket, and the tables that the kernel gives through one.
 *
 * The socket needs no verbs provider. Its numbers come from net.rds.pf_rds and net.rds.sol_rds. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <urds.h>

#include "rds/backend/af_rds/uapi.h"

struct kernel_socket {
    int fd, level;
    /* Oracle's kernels number some options differently, and can reset a connection. */
    bool is_oracle;
};

/* Which of kernel RDS's own transports carries a socket's messages. */
enum kernel_transport {
    KERNEL_OVER_LOOPBACK,
    KERNEL_OVER_RDMA,
    KERNEL_OVER_TCP,
};

/* Opens a non-blocking, unbound socket. Fails through explain(), with -EAFNOSUPPORT if the kernel
 * has no RDS. */
int kernel_socket_open(struct kernel_socket *socket);
/* The transport's module must be loaded. Sets the port, if it was 0. Fails through explain(). */
int kernel_socket_bind(const struct kernel_socket *socket, enum kernel_transport transport,
                       struct urds_addr *local, uint8_t tos);

static inline bool kernel_socket_is_ready(const struct kernel_socket *socket, short poll_event)
{
    return poll(&(struct pollfd){.fd = socket->fd, .events = poll_event}, 1, 0) > 0;
}

/* A copy of one table. Zero the struct before the first read. Later reads reuse its memory. */
struct kernel_table {
    uint8_t *records;
    size_t room, count, record_size;
};

/* option is one of RDS_INFO_*. Gives 0 or -errno, which is -ENOPROTOOPT for an unknown table. */
int kernel_table_read(const struct kernel_socket *socket, int option, struct kernel_table *table);
