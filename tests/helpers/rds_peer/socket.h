/* One end of an exchange: a real AF_RDS socket, or an endpoint behind a gateway. The first uses no
 * code of the library's but for addresses, so it is an independent witness. Failures end the
 * program. */
#pragma once

#include <stdbool.h>
#include <urds_remote.h>

#define MESSAGE_MAX (1U << 20)

struct outgoing {
    struct urds_addr to;
    const void *data;
    size_t length;
    /* Memory to offer for one use, or with a cookie to transfer. A transfer is waited for. */
    void *memory;
    size_t memory_length;
    uint64_t cookie;
    bool writes;
};

struct socket_ops {
    void (*open)(const struct urds_addr *local, bool over_tcp, unsigned tos);
    /* 0, -EAGAIN, -ENOBUFS if the port is congested, or -EACCES if a transfer was refused. */
    int (*send)(const struct outgoing *message);
    /* The length, or -EAGAIN after a short wait. */
    ssize_t (*receive)(struct urds_addr *from, void *data, uint64_t *cookie, bool wait);
};

extern const struct socket_ops kernel_socket, relayed_socket;
