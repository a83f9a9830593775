/* membarrier(2), which glibc does not wrap. */
#pragma once

#include <linux/membarrier.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline bool membarrier(int command)
{
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}
