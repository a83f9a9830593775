/* What a program may expect of AF_RDS sockets, in cases that need time, threads or processes. */
#pragma once

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

#include "preload/uapi.h"

#define PATIENCE_MS 60000
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Defines a case, and adds it to those that main runs. */
#define CASE(name)                                                                                 \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        add_case((struct CMUnitTest)cmocka_unit_test(name));                                       \
    }                                                                                              \
    static void name(void **state __attribute__((unused)))

#define assert_fails(call, error)                                                                  \
    do {                                                                                           \
        assert_int_equal(call, -1);                                                                \
        assert_int_equal(errno, error);                                                            \
    } while (0)

struct end {
    int fd;
    union {
        struct sockaddr any;
        struct sockaddr_in6 v6; /* its port is where that of IPv4 is */
    } name;
    socklen_t length;
};

void add_case(struct CMUnitTest test);

/* Bound to a free port of the address under test. It is closed when the case ends. */
struct end *open_end(void);
void close_end(struct end *end);
void set_number(int fd, int level, int name, int value);
void set_timeout(int fd, int name, int ms);

/* These five assert nothing, so that threads and children can use them. */
ssize_t send_to(const struct end *from, const struct end *to, const void *data, size_t length,
                int flags);
bool send_numbers(const struct end *from, const struct end *to, int first, int count);
bool receive_numbers(int fd, int first, int count);
/* Returns the events that came in time. */
int await_events(int fd, int events, int ms);
int64_t now_ms(void);

/* Sends without waiting until the error comes, and returns how many were accepted. */
int send_until(const struct end *from, const struct end *to, int error);
void assert_child_succeeds(pid_t child);

/* Runs the function on a thread, and returns once that is asleep. */
pthread_t start_sleeper(void *(*run)(void *), void *argument);
intptr_t result_of(pthread_t thread);
/* For start_sleeper. Gives the number that the end receives, or -errno. */
void *receive_one(void *end);
