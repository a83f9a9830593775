/* The C library's calls that send and receive. */
#include "preload/libc.h"

#include <limits.h>
#include <sys/param.h>

#include "preload/descriptors.h"
#include "preload/socket.h"

static ssize_t send_buffer(struct rds_socket *ours, const void *data, size_t length, int flags,
                           const struct sockaddr *to, socklen_t to_length)
{
    const struct msghdr header = {.msg_name = (void *)to,
                                  .msg_namelen = to_length,
                                  .msg_iov = &(struct iovec){(void *)data, length},
                                  .msg_iovlen = 1};

    if (to && to_length > sizeof(struct sockaddr_storage))
        return libc_result(-EINVAL);
    return libc_result(socket_send(handle_of(ours), &header, flags));
}

EXPORT ssize_t write(int fd, const void *data, size_t length)
{
    struct rds_socket *ours = descriptor_socket(fd);

    return ours ? send_buffer(ours, data, length, 0, NULL, 0) : NEXT(write)(fd, data, length);
}

EXPORT ssize_t send(int fd, const void *data, size_t length, int flags)
{
    struct rds_socket *ours = descriptor_socket(fd);

    return ours ? send_buffer(ours, data, length, flags, NULL, 0)
                : NEXT(send)(fd, data, length, flags);
}

EXPORT ssize_t sendto(int fd, const void *data, size_t length, int flags, __CONST_SOCKADDR_ARG to,
                      socklen_t to_length)
{
    struct rds_socket *ours = descriptor_socket(fd);

    return ours ? send_buffer(ours, data, length, flags, to.__sockaddr__, to_length)
                : NEXT(sendto)(fd, data, length, flags, to, to_length);
}

EXPORT ssize_t sendmsg(int fd, const struct msghdr *header, int flags)
{
    struct rds_socket *ours = descriptor_socket(fd);

    return ours ? libc_result(socket_send(handle_of(ours), header, flags))
                : NEXT(sendmsg)(fd, header, flags);
}

/* readv and writev of no bytes do nothing, whereas the socket calls take or send a message. */
static ssize_t move_vector(struct rds_socket *ours, const struct iovec *parts, int count,
                           bool sends)
{
    struct msghdr header = {.msg_iov = (struct iovec *)parts, .msg_iovlen = (size_t)count};
    ssize_t length = count < 0 || count > IOV_MAX ? -EINVAL : vector_length(&header);

    if (length <= 0)
        return libc_result(length);
    return libc_result(sends ? socket_send(handle_of(ours), &header, 0)
                             : socket_receive(handle_of(ours), &header, 0));
}

EXPORT ssize_t writev(int fd, const struct iovec *parts, int count)
{
    struct rds_socket *ours = descriptor_socket(fd);

    return ours ? move_vector(ours, parts, count, true) : NEXT(writev)(fd, parts, count);
}

EXPORT int sendmmsg(int fd, struct mmsghdr *messages, unsigned count, int flags)
{
    struct rds_socket *ours = descriptor_socket(fd);
    int sent = 0;

    if (!ours)
        return NEXT(sendmmsg)(fd, messages, count, flags);
    for (struct handle handle = handle_of(ours); sent < (int)MIN(count, IOV_MAX); sent++) {
        ssize_t length = messages ? socket_send(handle, &messages[sent].msg_hdr, flags) : -EFAULT;

        if (length < 0)
            return sent ?: (int)libc_result(length);
        messages[sent].msg_len = (unsigned)length;
    }
    return sent;
}

static ssize_t receive_buffer(struct rds_socket *ours, void *data, size_t room, int flags,
                              struct sockaddr *from, socklen_t *from_length)
{
    struct msghdr header = {.msg_name = from,
                            .msg_namelen = from && from_length ? *from_length : 0,
                            .msg_iov = &(struct iovec){data, room},
                            .msg_iovlen = 1};
    ssize_t length =
        from && !from_length ? -EFAULT : socket_receive(handle_of(ours), &header, flags);

    if (length >= 0 && from)
        *from_length = header.msg_namelen;
    return libc_result(length);
}

EXPORT ssize_t read(int fd, void *data, size_t room)
{
    struct rds_socket *ours = descriptor_socket(fd);

    if (!ours)
        return NEXT(read)(fd, data, room);
    return room ? receive_buffer(ours, data, room, 0, NULL, NULL) : 0;
}

EXPORT ssize_t recv(int fd, void *data, size_t room, int flags)
{
    struct rds_socket *ours = descriptor_socket(fd);

    return ours ? receive_buffer(ours, data, room, flags, NULL, NULL)
                : NEXT(recv)(fd, data, room, flags);
}

EXPORT ssize_t recvfrom(int fd, void *data, size_t room, int flags, __SOCKADDR_ARG from,
                        socklen_t *from_length)
{
    struct rds_socket *ours = descriptor_socket(fd);

    return ours ? receive_buffer(ours, data, room, flags, from.__sockaddr__, from_length)
                : NEXT(recvfrom)(fd, data, room, flags, from, from_length);
}

EXPORT ssize_t recvmsg(int fd, struct msghdr *header, int flags)
{
    struct rds_socket *ours = descriptor_socket(fd);

    return ours ? libc_result(socket_receive(handle_of(ours), header, flags))
                : NEXT(recvmsg)(fd, header, flags);
}

EXPORT ssize_t readv(int fd, const struct iovec *parts, int count)
{
    struct rds_socket *ours = descriptor_socket(fd);

    return ours ? move_vector(ours, parts, count, false) : NEXT(readv)(fd, parts, count);
}

/* As in the kernel, the timeout is looked at only after each message. */
static int receive_several(struct handle handle, struct mmsghdr *messages, int count, int flags,
                           struct timespec *timeout)
{
    int64_t deadline = wait_deadline(timeout);
    int received = 0;

    if (deadline < 0)
        return (int)deadline;
    while (received < count) {
        ssize_t length =
            messages ? socket_receive(handle, &messages[received].msg_hdr, flags & ~MSG_WAITFORONE)
                     : -EFAULT;

        if (length < 0)
            return received ?: (int)length;
        messages[received++].msg_len = (unsigned)length;
        if (flags & MSG_WAITFORONE)
            flags |= MSG_DONTWAIT;
        if (timeout)
            *timeout = wait_time_left(deadline);
        if (timeout && !timeout->tv_sec && !timeout->tv_nsec)
            break;
    }
    return received;
}

EXPORT int recvmmsg(int fd, struct mmsghdr *messages, unsigned count, int flags,
                    struct timespec *timeout)
{
    struct rds_socket *ours = descriptor_socket(fd);

    if (!ours)
        return NEXT(recvmmsg)(fd, messages, count, flags, timeout);
    return (int)libc_result(
        receive_several(handle_of(ours), messages, (int)MIN(count, INT_MAX), flags, timeout));
}

/* The C library's checking forms would go straight to the kernel. */

EXPORT ssize_t __read_chk(int fd, void *data, size_t room, size_t size)
{
    if (room > size)
        __chk_fail();
    return read(fd, data, room);
}

EXPORT ssize_t __recv_chk(int fd, void *data, size_t room, size_t size, int flags)
{
    if (room > size)
        __chk_fail();
    return recv(fd, data, room, flags);
}

EXPORT ssize_t __recvfrom_chk(int fd, void *data, size_t room, size_t size, int flags,
                              __SOCKADDR_ARG from, socklen_t *from_length)
{
    if (room > size)
        __chk_fail();
    return recvfrom(fd, data, room, flags, from, from_length);
}
