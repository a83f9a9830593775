/* The C library's calls that create, name and configure a socket. */
#include "preload/libc.h"

#include <stdarg.h>

#include "preload/descriptors.h"
#include "preload/socket.h"

EXPORT int socket(int domain, int type, int protocol)
{
    if (domain != AF_RDS || settings_leave_rds_to_kernel())
        return NEXT(socket)(domain, type, protocol);
    return (int)libc_result(socket_create(type, protocol));
}

EXPORT int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    struct rds_socket *ours = descriptor_socket(fd);

    return ours ? (int)libc_result(socket_bind(handle_of(ours), address.__sockaddr__, length))
                : NEXT(bind)(fd, address, length);
}

EXPORT int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    struct rds_socket *ours = descriptor_socket(fd);

    return ours ? (int)libc_result(socket_connect(handle_of(ours), address.__sockaddr__, length))
                : NEXT(connect)(fd, address, length);
}

EXPORT int getsockname(int fd, __SOCKADDR_ARG address, socklen_t *length)
{
    struct rds_socket *ours = descriptor_socket(fd);

    if (!ours)
        return NEXT(getsockname)(fd, address, length);
    return (int)libc_result(socket_name(handle_of(ours), false, address.__sockaddr__, length));
}

EXPORT int getpeername(int fd, __SOCKADDR_ARG address, socklen_t *length)
{
    struct rds_socket *ours = descriptor_socket(fd);

    if (!ours)
        return NEXT(getpeername)(fd, address, length);
    return (int)libc_result(socket_name(handle_of(ours), true, address.__sockaddr__, length));
}

static int unsupported(void)
{
    return (int)libc_result(-EOPNOTSUPP);
}

EXPORT int listen(int fd, int backlog)
{
    return descriptor_socket(fd) ? unsupported() : NEXT(listen)(fd, backlog);
}

EXPORT int accept(int fd, __SOCKADDR_ARG address, socklen_t *length)
{
    return descriptor_socket(fd) ? unsupported() : NEXT(accept)(fd, address, length);
}

EXPORT int accept4(int fd, __SOCKADDR_ARG address, socklen_t *length, int flags)
{
    return descriptor_socket(fd) ? unsupported() : NEXT(accept4)(fd, address, length, flags);
}

EXPORT int shutdown(int fd, int how)
{
    return descriptor_socket(fd) ? unsupported() : NEXT(shutdown)(fd, how);
}

EXPORT int setsockopt(int fd, int level, int name, const void *value, socklen_t length)
{
    struct rds_socket *ours = descriptor_socket(fd);

    if (!ours)
        return NEXT(setsockopt)(fd, level, name, value, length);
    return (int)libc_result(socket_set_option(handle_of(ours), fd, level, name, value, length));
}

EXPORT int getsockopt(int fd, int level, int name, void *value, socklen_t *length)
{
    struct rds_socket *ours = descriptor_socket(fd);

    if (!ours)
        return NEXT(getsockopt)(fd, level, name, value, length);
    return (int)libc_result(socket_get_option(handle_of(ours), fd, level, name, value, length));
}

/* Whatever the argument's type, it fits a pointer. The C library reads it the same way. */
EXPORT int ioctl(int fd, unsigned long request, ...)
{
    struct rds_socket *ours = descriptor_socket(fd);
    va_list rest;

    va_start(rest, request);

    void *argument = va_arg(rest, void *);

    va_end(rest);
    return ours ? (int)libc_result(socket_ioctl(handle_of(ours), fd, request, argument))
                : NEXT(ioctl)(fd, request, argument);
}
