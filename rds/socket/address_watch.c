#include "rds/socket/address_watch.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#define MESSAGES_PER_TURN 64

int address_watch_open(struct loop *loop, struct watch *watch,
                       void (*changed)(struct watch *, uint32_t))
{
    const struct sockaddr_nl groups = {.nl_family = AF_NETLINK,
                                       .nl_groups = RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR};
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE);

    if (fd < 0)
        return -errno;
    watch->ready = changed;

    int result = bind(fd, (const struct sockaddr *)&groups, sizeof(groups))
                     ? -errno
                     : loop_add(loop, watch, WATCH_CONTROL, fd, EPOLLIN);

    if (result < 0)
        close(fd);
    return result;
}

/* The messages only wake us, so their contents do not matter, and nor does an overflow. */
void address_watch_drain(const struct watch *watch)
{
    for (int i = 0; i < MESSAGES_PER_TURN; i++)
        if (recv(watch->fd, &(char){0}, 1, 0) < 0 && errno != ENOBUFS)
            return;
}

void address_watch_close(struct loop *loop, struct watch *watch)
{
    int fd = watch->fd;

    loop_remove(loop, watch);
    close(fd);
}
