/* An AF_RDS socket, and the tables that the kernel gives through one. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <urds.h>

/* It must follow <netinet/in.h>, or it brings an in6_addr of its own. */
#include <linux/rds.h>

struct kernel_socket {
    int fd, level;
    /* Oracle's kernels number some options differently, and can reset a connection. */
    bool is_oracle;
};

/* What carries the messages of an address. */
enum kernel_carrier {
    KERNEL_OVER_LOOPBACK,
    KERNEL_OVER_RDMA,
    KERNEL_OVER_TCP,
};

/* Non-blocking and unbound. -EAFNOSUPPORT if the kernel has no RDS. Both fail through explain(). */
int kernel_socket_open(struct kernel_socket *socket);
/* The carrier's module must be loaded. Sets the port, if it was 0. */
int kernel_socket_bind(const struct kernel_socket *socket, enum kernel_carrier carrier,
                       struct urds_addr *local, uint8_t tos);

static inline bool kernel_socket_is(const struct kernel_socket *socket, short poll_event)
{
    return poll(&(struct pollfd){.fd = socket->fd, .events = poll_event}, 1, 0) > 0;
}

/* Zero it before the first read; the memory is used again by the next. */
struct kernel_table {
    uint8_t *records;
    size_t room, count, record_size;
};

/* option is one of RDS_INFO_*. Gives 0 or -errno, which is -ENOPROTOOPT for an unknown table. */
int kernel_table_read(const struct kernel_socket *socket, int option, struct kernel_table *table);
