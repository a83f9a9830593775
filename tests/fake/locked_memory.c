/* The kernel's count of the pages that a process has pinned, and the limit on it. The fake keeps
 * both, so that a test depends neither on its real limit nor on whether it runs as root. */
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/fake/model.h"

static _Atomic size_t pinned, limit;
static _Atomic enum ibv_fork_status fork_status = IBV_FORK_UNNEEDED;

void fake_limit_locked_memory(size_t bytes)
{
    limit = bytes;
}

size_t fake_locked_memory(void)
{
    return pinned;
}

bool fake_pin(struct fake_device *device, size_t bytes)
{
    bytes = roundup(bytes, (size_t)getpagesize());
    if (bytes && limit && pinned + bytes > limit) {
        errno = ENOMEM;
        return false;
    }
    pinned += bytes;
    device->counts.locked_bytes += bytes;
    return true;
}

void fake_unpin(struct fake_device *device, size_t bytes)
{
    bytes = roundup(bytes, (size_t)getpagesize());
    pinned -= bytes;
    device->counts.locked_bytes -= bytes;
}

static void start_from_zero(void)
{
    pinned = 0;
}

__attribute__((constructor)) static void handle_forks(void)
{
    pthread_atfork(NULL, NULL, start_from_zero);
}

/* These two take the place of the C library's. The sanitizers call the first as they start, before
 * instrumented code can run. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
__attribute__((no_sanitize("address", "thread", "undefined"))) int
getrlimit(__rlimit_resource_t resource, struct rlimit *value)
{
    if (resource != RLIMIT_MEMLOCK)
        return (int)syscall(SYS_prlimit64, 0, resource, NULL, value);
    value->rlim_cur = value->rlim_max = limit ? limit : RLIM_INFINITY;
    return 0;
}

FILE *fopen(const char *path, const char *mode)
{
    if (strcmp(path, "/proc/self/status") != 0)
        return fopen64(path, mode);

    FILE *status = fmemopen(NULL, 128, "w+");

    if (status) {
        fprintf(status, "VmPin:\t%8zu kB\nCapEff:\t0000000000000000\n", pinned >> 10);
        rewind(status);
    }
    return status;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

void fake_set_fork_status(enum ibv_fork_status status)
{
    fork_status = status;
}

enum ibv_fork_status ibv_is_fork_initialized(void)
{
    return fork_status;
}

int ibv_fork_init(void)
{
    return EINVAL;
}
