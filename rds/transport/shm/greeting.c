#include "rds/transport/shm/greeting.h"

#include <errno.h>
#include <string.h>

#include "rds/socket/deferred_close.h"
#include "rds/transport/shm/doorbell.h"

static int fds_of_kind(uint16_t kind)
{
    static const int counts[] = {-1, [GREETING_DIAL] = 1, [GREETING_ACCEPT] = 2, 0};
    return kind < COUNT_OF(counts) ? counts[kind] : -1;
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

int greeting_receive(int socket, struct greeting *greeting, int fds[PACKET_FDS_MAX])
{
    struct packet_ancillary ancillary;
    *greeting = (struct greeting){0};
    ssize_t length = packet_peek(socket, greeting, sizeof(*greeting), &ancillary);
    if (length < 0)
        return (int)length;
    memcpy(fds, ancillary.fds, (size_t)ancillary.count * sizeof(int));
    int result = judge(greeting, (size_t)length, ancillary.flags, ancillary.count);
    if (result >= 0)
        packet_take(socket);
    else
        deferred_close_all(fds, ancillary.count);
    return result;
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
