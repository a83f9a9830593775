#include "rds/rdma/locked_memory.h"

#include <linux/capability.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "rds/base/util.h"

/* The kernel gives the host's own user namespace this fixed inode number. */
#define INITIAL_USER_NAMESPACE 0xEFFFFFFDU

/* CAP_IPC_LOCK lifts the limit only there, so root in a container is not exempt. */
static bool is_in_initial_user_namespace(void)
{
    struct stat status;

    return stat("/proc/self/ns/user", &status) != 0 || status.st_ino == INITIAL_USER_NAMESPACE;
}

static void read_field(const char *line, const char *name, int base, uint64_t *value)
{
    if (strncmp(line, name, strlen(name)) == 0)
        *value = strtoull(line + strlen(name), NULL, base);
}

struct locked_memory locked_memory_read(void)
{
    FILE *status = fopen("/proc/self/status", "re");
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    uint64_t pinned_kib = 0, capabilities = 0;
    char line[128];

    while (status && fgets(line, sizeof line, status)) {
        read_field(line, "VmPin:", 10, &pinned_kib);
        read_field(line, "CapEff:", 16, &capabilities);
    }
    if (status)
        fclose(status);
    getrlimit(RLIMIT_MEMLOCK, &limit);

    bool unlimited = limit.rlim_cur == RLIM_INFINITY ||
                     (capabilities >> CAP_IPC_LOCK & 1 && is_in_initial_user_namespace());

    return (struct locked_memory){.used = pinned_kib << 10,
                                  .limit = unlimited ? LOCKED_UNLIMITED : limit.rlim_cur};
}

uint64_t locked_memory_room(void)
{
    struct locked_memory locked = locked_memory_read();

    if (locked.limit == LOCKED_UNLIMITED)
        return LOCKED_UNLIMITED;
    return locked.limit - min_u64(locked.used, locked.limit);
}

size_t locked_size_of(const void *memory, size_t length)
{
    size_t page = (size_t)getpagesize();

    return roundup((uintptr_t)memory % page + length, page);
}
