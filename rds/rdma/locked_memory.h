/* The limit on how much memory a process may lock for its devices. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define LOCKED_UNLIMITED UINT64_MAX

/* The two numbers that the kernel compares when it pins pages. `used` covers the whole process, and
 * includes the queues that providers allocate, whose size no verb reports. */
struct locked_memory {
    uint64_t used;
    uint64_t limit; /* LOCKED_UNLIMITED if there is none, or if the process is exempt */
};

struct locked_memory locked_memory_read(void);
/* How many more bytes the process may lock, or LOCKED_UNLIMITED. */
uint64_t locked_memory_room(void);
/* What registering a range would add: the kernel counts every page that it touches, even a page
 * that another registration has locked already. */
size_t locked_size_of(const void *memory, size_t length);
