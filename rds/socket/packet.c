#include "rds/socket/packet.h"

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(PACKET_FDS_MAX * sizeof(int))];
};

_Static_assert(sizeof(union control) == CMSG_LEN(PACKET_FDS_MAX * sizeof(int)),
               "padding would let one more descriptor in");

static int open_named(const char *name, bool binds)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strnlen(name, PACKET_NAME_SIZE);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return -errno;
    memcpy(address.sun_path + 1, name, length);
    if (!(binds ? bind(fd, (struct sockaddr *)&address, size)
                : connect(fd, (struct sockaddr *)&address, size)))
        return fd;

    int error = errno;

    close(fd);
    return -error;
}

int packet_bind(const char *name)
{
    return open_named(name, true);
}

int packet_connect(const char *name)
{
    return open_named(name, false);
}

int packet_send(int socket, const void *data, size_t length, const int *fds, int fd_count)
{
    union control control = {0};
    struct iovec part = {(void *)data, length};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    if (fd_count) {
        size_t size = (size_t)fd_count * sizeof(int);
        control.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(control.room + CMSG_LEN(0), fds, size);
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(size);
    }
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

ssize_t packet_peek(int socket, void *data, size_t room, struct packet_ancillary *ancillary)
{
    union control control = {0};
    struct iovec part = {data, room};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)};
    *ancillary = (struct packet_ancillary){0};
    ssize_t length = recvmsg(socket, &message, MSG_PEEK | MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (length < 0)
        return -errno;
    size_t size =
        control.header.cmsg_type == SCM_RIGHTS ? control.header.cmsg_len - CMSG_LEN(0) : 0;
    memcpy(ancillary->fds, control.room + CMSG_LEN(0), size);
    ancillary->count = (int)(size / sizeof(int));
    ancillary->flags = message.msg_flags;
    return length;
}

void packet_take(int socket)
{
    recv(socket, &(char){0}, 1, MSG_DONTWAIT);
}
