#include "rds/shm/greeting.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "rds/shm/bell.h"

#define KERNEL_FDS_MAX 253 /* SCM_MAX_FD: with room for all, we choose how each is closed */

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(KERNEL_FDS_MAX * sizeof(int))];
};

struct received {
    int fds[KERNEL_FDS_MAX];
    int fd_count;
    int flags;
};

static int fds_of_kind(uint16_t kind)
{
    static const int counts[] = {-1, [GREETING_DIAL] = 1, [GREETING_ACCEPT] = 2, 0};
    return kind < COUNT_OF(counts) ? counts[kind] : -1;
}

void close_from_peer(int fd)
{
    close(fd);
}

int greeting_send(int socket, const struct greeting *greeting, const int *fds)
{
    union control control = {0};
    struct iovec part = {(void *)greeting, sizeof(*greeting)};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    size_t size = (size_t)fds_of_kind(greeting->kind) * sizeof(int);
    if (fds) {
        control.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(control.room + CMSG_LEN(0), fds, size);
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(size);
    }
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

static ssize_t receive(int socket, void *data, size_t room, struct received *received)
{
    union control control;
    struct iovec part = {data, room};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)};
    received->fd_count = received->flags = 0;
    ssize_t length = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (length < 0)
        return -errno;
    received->flags = message.msg_flags;
    if (CMSG_FIRSTHDR(&message) && control.header.cmsg_type == SCM_RIGHTS) {
        size_t size = control.header.cmsg_len - CMSG_LEN(0);
        memcpy(received->fds, control.room + CMSG_LEN(0), size);
        received->fd_count = (int)(size / sizeof(int));
    }
    return length;
}

static void discard(const struct received *received)
{
    for (int i = 0; i < received->fd_count; i++)
        close_from_peer(received->fds[i]);
}

static int judge(const struct greeting *greeting, ssize_t length, const struct received *received)
{
    if (length <= 0)
        return length < 0 ? (int)length : -ECONNRESET;
    if (length != sizeof(*greeting) || (received->flags & MSG_TRUNC) ||
        greeting->magic != GREETING_MAGIC || greeting->bell >= BELLS)
        return -EPROTO;
    if (received->flags & MSG_CTRUNC)
        return -EMFILE;
    return received->fd_count == fds_of_kind(greeting->kind) ? received->fd_count : -EPROTO;
}

int greeting_receive(int socket, struct greeting *greeting, int fds[GREETING_FDS_MAX])
{
    struct received received;
    *greeting = (struct greeting){0};
    ssize_t length = receive(socket, greeting, sizeof(*greeting), &received);
    int result = judge(greeting, length, &received);
    if (result < 0)
        discard(&received);
    else
        memcpy(fds, received.fds, (size_t)result * sizeof(int));
    return result;
}

bool wake_bytes_drain(int socket)
{
    struct received received;
    char byte;
    ssize_t length = receive(socket, &byte, 1, &received);
    discard(&received);
    return length == -EAGAIN ||
           (length == 1 && !received.fd_count && !(received.flags & MSG_CTRUNC));
}
