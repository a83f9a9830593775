/* The C library's calls that copy and close descriptors. */
#include "preload/libc.h"

#include <limits.h>
#include <stdarg.h>

#include "preload/descriptors.h"
#include "preload/socket.h"

/* A descriptor is forgotten before it is closed, since another thread may then get its number. */
EXPORT int close(int fd)
{
    descriptor_forget(fd);
    return NEXT(close)(fd);
}

EXPORT int fclose(FILE *stream)
{
    int error = errno;

    if (all_sockets)
        descriptor_forget(fileno(stream));
    errno = error;
    return NEXT(fclose)(stream);
}

#if __GLIBC_PREREQ(2, 34)
EXPORT int close_range(unsigned first, unsigned last, int flags)
{
    if (all_sockets && !((unsigned)flags & CLOSE_RANGE_CLOEXEC))
        descriptors_forget(first, last);
    return NEXT(close_range)(first, last, flags);
}

EXPORT void closefrom(int first)
{
    if (all_sockets)
        descriptors_forget(first < 0 ? 0 : (unsigned)first, UINT_MAX);
    NEXT(closefrom)(first);
}
#endif

static int after_dup(int fd, int copy)
{
    return copy < 0 ? copy : (int)libc_result(descriptor_copied(fd, copy));
}

EXPORT int dup(int fd)
{
    return after_dup(fd, NEXT(dup)(fd));
}

EXPORT int dup2(int fd, int copy)
{
    return after_dup(fd, NEXT(dup2)(fd, copy));
}

EXPORT int dup3(int fd, int copy, int flags)
{
    return after_dup(fd, NEXT(dup3)(fd, copy, flags));
}

/* Whatever the argument's type, it fits a pointer. The C library reads it the same way. */
static int control(__typeof__(&fcntl) next, int fd, int command, va_list rest)
{
    void *argument = va_arg(rest, void *);
    struct rds_socket *ours = descriptor_socket(fd);
    int result = next(fd, command, argument);

    if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
        return after_dup(fd, result);
    if (ours && command == F_SETFL && !result)
        socket_set_nonblocking(handle_of(ours), (uintptr_t)argument & O_NONBLOCK);
    return result;
}

EXPORT int fcntl(int fd, int command, ...)
{
    va_list rest;

    va_start(rest, command);

    int result = control(NEXT(fcntl), fd, command, rest);

    va_end(rest);
    return result;
}

EXPORT int fcntl64(int fd, int command, ...)
{
    va_list rest;

    va_start(rest, command);

    int result = control(NEXT(fcntl64), fd, command, rest);

    va_end(rest);
    return result;
}
