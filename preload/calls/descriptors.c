/* The C library's calls that copy and close descriptors. */
#include "preload/libc.h"

#include <limits.h>
#include <stdarg.h>

#include "preload/descriptors.h"
#include "preload/socket.h"

static int after_close(struct closing closing, int result)
{
    helpers_after_close(closing);
    return result;
}

/* A descriptor is forgotten before it is closed, since another thread may then get its number. */
EXPORT int close(int fd)
{
    descriptor_forget(fd);

    struct closing closing = helpers_before_close((unsigned)fd, (unsigned)fd, false);

    return after_close(closing, NEXT(close)(fd));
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
    if (!all_sockets || (unsigned)flags & CLOSE_RANGE_CLOEXEC)
        return NEXT(close_range)(first, last, flags);
    descriptors_forget(first, last);

    struct closing closing = helpers_before_close(first, last, true);

    return after_close(closing, NEXT(close_range)(first, last, flags));
}

EXPORT void closefrom(int first)
{
    unsigned lowest = first < 0 ? 0 : (unsigned)first;

    if (all_sockets)
        descriptors_forget(lowest, UINT_MAX);

    struct closing closing = helpers_before_close(lowest, UINT_MAX, true);

    NEXT(closefrom)(first);
    helpers_after_close(closing);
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

static struct closing before_replacing(int fd)
{
    int error = errno;
    bool is_blind = all_sockets && fd > STDERR_FILENO && NEXT(fcntl)(fd, F_GETFD) >= 0;

    errno = error;
    return helpers_before_close((unsigned)fd, (unsigned)fd, is_blind);
}

EXPORT int dup2(int fd, int copy)
{
    struct closing closing = before_replacing(copy);

    return after_dup(fd, after_close(closing, NEXT(dup2)(fd, copy)));
}

EXPORT int dup3(int fd, int copy, int flags)
{
    struct closing closing = before_replacing(copy);

    return after_dup(fd, after_close(closing, NEXT(dup3)(fd, copy, flags)));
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
