#include "bench/support/clock.h"

#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_S 1000000000U

static _Atomic uint64_t stopped_at; /* 0 while the clock runs; it orders nothing else */

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
int clock_gettime(clockid_t clock, struct timespec *time)
{
    uint64_t now = stopped_at;

    if (clock != CLOCK_MONOTONIC || !now)
        return (int)syscall(SYS_clock_gettime, clock, time);
    *time = (struct timespec){(time_t)(now / NS_PER_S), (long)(now % NS_PER_S)};
    return 0;
}

void clock_stop(void)
{
    struct timespec now = {0};

    clock_gettime(CLOCK_MONOTONIC, &now);
    stopped_at = (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

void clock_advance(uint64_t ns)
{
    stopped_at += ns;
}

void clock_resume(void)
{
    stopped_at = 0;
}
