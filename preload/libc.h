/* The definitions that this library takes the place of: the C library's, or those of the next
 * library that was preloaded. */
#pragma once

/* The checking forms of the calls are inline functions, which could not be defined again. So a file
 * that defines a call includes this header first. */
#undef _FORTIFY_SOURCE

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#if __GLIBC_PREREQ(2, 35)
#define NEWER_CALLS(X) X(close_range) X(closefrom) X(execveat) X(epoll_pwait2)
#elif __GLIBC_PREREQ(2, 34)
#define NEWER_CALLS(X) X(close_range) X(closefrom) X(execveat)
#else
#define NEWER_CALLS(X)
#endif

// clang-format off
#define CALLS(X)                                                                                   \
    X(socket) X(bind) X(connect) X(listen) X(accept) X(accept4) X(shutdown) X(getsockname)         \
    X(getpeername) X(getsockopt) X(setsockopt) X(ioctl) X(fcntl) X(fcntl64)                        \
    X(read) X(readv) X(recv) X(recvfrom) X(recvmsg) X(recvmmsg)                                    \
    X(write) X(writev) X(send) X(sendto) X(sendmsg) X(sendmmsg)                                    \
    X(poll) X(ppoll) X(select) X(pselect) X(epoll_ctl) X(epoll_wait) X(epoll_pwait)                \
    X(close) X(fclose) X(dup) X(dup2) X(dup3) X(daemon) X(_exit) X(pthread_create)                 \
    X(execve) X(execvpe) X(fexecve) X(execv) X(execvp) NEWER_CALLS(X)
// clang-format on

#define AS_CALL_NUMBER(name) CALL_##name,
enum call {
    CALLS(AS_CALL_NUMBER) CALL_COUNT
};

extern void *_Atomic libc_calls[CALL_COUNT];
void *libc_look_up(enum call call);

/* Another library's constructor may make a call before ours has looked them up. Relaxed order is
 * enough, because every thread stores the same address and publishes nothing else. */
static inline __attribute__((always_inline)) void *libc_call(enum call call)
{
    return atomic_load_explicit(&libc_calls[call], memory_order_relaxed) ?: libc_look_up(call);
}

/* NEXT(read)(fd, ...) calls the read that the program would have had without us. */
#define NEXT(name) ((__typeof__(&(name)))libc_call(CALL_##name))

/* Marks a definition that takes the place of the C library's. Nothing else is visible. */
#define EXPORT __attribute__((visibility("default")))

/* Ends a program that was built with _FORTIFY_SOURCE, and has named too small a buffer. */
extern void __chk_fail(void) __attribute__((noreturn));

/* Converts from our convention, which is -errno, to the C library's. */
static inline ssize_t libc_result(ssize_t result)
{
    if (result >= 0)
        return result;
    errno = (int)-result;
    return -1;
}
