/* Time, in nanoseconds. */
#pragma once

#include <time.h>

#include "rds/base/util.h"

static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t monotonic_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* Returns the time left until a monotonic deadline, or 0 once it has passed. */
static inline uint64_t time_until(uint64_t deadline)
{
    return deadline - min_u64(deadline, monotonic_now());
}

static inline struct timespec timespec_of(uint64_t nanoseconds)
{
    return (struct timespec){.tv_sec = (time_t)(nanoseconds / SECOND),
                             .tv_nsec = (long)(nanoseconds % SECOND)};
}
