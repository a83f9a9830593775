/* Taking a message off a socket closes, in the calling thread, any descriptors that came with it
 * and found no room. A message is therefore peeked at first, and a bad one is left where it is, to
 * go with the socket (see disposal.h). */
#include "rds/shm/greeting.h"

#include <errno.h>
#include <string.h>

#include "rds/shm/bell.h"
#include "rds/shm/disposal.h"

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(GREETING_FDS_MAX * sizeof(int))];
};

_Static_assert(sizeof(union control) == CMSG_LEN(GREETING_FDS_MAX * sizeof(int)),
               "padding would let one more descriptor in");

static int fds_of_kind(uint16_t kind)
{
    static const int counts[] = {-1, [GREETING_DIAL] = 1, [GREETING_ACCEPT] = 2, 0};
    return kind < COUNT_OF(counts) ? counts[kind] : -1;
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

ssize_t packet_peek(int socket, void *data, size_t room, struct enclosures *enclosures)
{
    union control control = {0};
    struct iovec part = {data, room};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)};
    *enclosures = (struct enclosures){0};
    ssize_t length = recvmsg(socket, &message, MSG_PEEK | MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (length < 0)
        return -errno;
    size_t size =
        control.header.cmsg_type == SCM_RIGHTS ? control.header.cmsg_len - CMSG_LEN(0) : 0;
    memcpy(enclosures->fds, control.room + CMSG_LEN(0), size);
    enclosures->count = (int)(size / sizeof(int));
    enclosures->flags = message.msg_flags;
    return length;
}

void packet_take(int socket)
{
    recv(socket, &(char){0}, 1, MSG_DONTWAIT);
}

int greeting_send(int socket, const struct greeting *greeting, const int *fds)
{
    return packet_send(socket, greeting, sizeof(*greeting), fds,
                       fds ? fds_of_kind(greeting->kind) : 0);
}

static int judge(const struct greeting *greeting, size_t length, int flags, int fd_count)
{
    if (length != sizeof(*greeting) || (flags & MSG_TRUNC) || greeting->magic != GREETING_MAGIC ||
        greeting->bell >= BELLS)
        return length == 0 ? -ECONNRESET : -EPROTO;
    if (flags & MSG_CTRUNC)
        return fd_count < fds_of_kind(greeting->kind) ? -EMFILE : -EPROTO;
    return fd_count == fds_of_kind(greeting->kind) ? fd_count : -EPROTO;
}

int greeting_receive(int socket, struct greeting *greeting, int fds[GREETING_FDS_MAX])
{
    struct enclosures enclosures;
    *greeting = (struct greeting){0};
    ssize_t length = packet_peek(socket, greeting, sizeof(*greeting), &enclosures);
    if (length < 0)
        return (int)length;
    memcpy(fds, enclosures.fds, (size_t)enclosures.count * sizeof(int));
    int result = judge(greeting, (size_t)length, enclosures.flags, enclosures.count);
    if (result >= 0)
        packet_take(socket);
    else
        greeting_close_fds(fds, enclosures.count);
    return result;
}

void greeting_close_fds(const int *fds, int count)
{
    for (int i = 0; i < count; i++)
        dispose_of_descriptor(fds[i]);
}

bool wake_byte_take(int socket, bool trusted)
{
    char byte;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1}, .msg_iovlen = 1};
    ssize_t length = recvmsg(socket, &message, MSG_DONTWAIT | (trusted ? 0 : MSG_PEEK));
    if (length != 1 || (message.msg_flags & MSG_CTRUNC))
        return length < 0 && errno == EAGAIN;
    return trusted || recv(socket, &byte, 1, MSG_DONTWAIT) == 1;
}
