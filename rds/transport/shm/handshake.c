#include "rds/transport/shm/handshake.h"

#include <errno.h>
#include <string.h>

#include "rds/socket/deferred_close.h"
#include "rds/transport/shm/doorbell.h"

static int fds_of_kind(uint16_t kind)
{
    static const int counts[] = {-1, [SHM_HANDSHAKE_DIAL] = 1, [SHM_HANDSHAKE_ACCEPT] = 2, 0};
    return kind < COUNT_OF(counts) ? counts[kind] : -1;
}

int handshake_send(int socket, const struct shm_handshake *handshake, const int *fds)
{
    return packet_send(socket, handshake, sizeof(*handshake), fds,
                       fds ? fds_of_kind(handshake->kind) : 0);
}

static int check_handshake(const struct shm_handshake *handshake, size_t length, int flags,
                           int fd_count)
{
    if (length != sizeof(*handshake) || (flags & MSG_TRUNC) ||
        handshake->magic != SHM_HANDSHAKE_MAGIC || handshake->doorbell >= DOORBELLS)
        return length == 0 ? -ECONNRESET : -EPROTO;
    if (flags & MSG_CTRUNC)
        return fd_count < fds_of_kind(handshake->kind) ? -EMFILE : -EPROTO;
    return fd_count == fds_of_kind(handshake->kind) ? fd_count : -EPROTO;
}

int handshake_receive(int socket, struct shm_handshake *handshake, int fds[PACKET_FDS_MAX])
{
    struct packet_ancillary ancillary;
    *handshake = (struct shm_handshake){0};
    ssize_t length = packet_peek(socket, handshake, sizeof(*handshake), &ancillary);
    if (length < 0)
        return (int)length;
    memcpy(fds, ancillary.fds, (size_t)ancillary.count * sizeof(int));
    int result = check_handshake(handshake, (size_t)length, ancillary.flags, ancillary.count);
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
