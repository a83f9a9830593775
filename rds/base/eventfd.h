/* A non-blocking eventfd as a flag that wakes a sleeper. */
#pragma once

#include <sys/eventfd.h>

static inline void eventfd_raise(int fd)
{
    eventfd_write(fd, 1);
}

static inline void eventfd_clear(int fd)
{
    eventfd_t count;

    eventfd_read(fd, &count);
}
