/* Sealed memory that two processes share. Failures are -errno. */
#pragma once

#include <stddef.h>

/* Returns a descriptor of zeroed memory whose size nobody can change. */
int shared_memory_create(const char *name, size_t size);
/* Returns -EPROTO unless the descriptor is sealed memory of this size, since touching anything else
 * could fault. */
int shared_memory_map(int fd, size_t size, void **memory);
int shared_memory_map_read_only(int fd, size_t size, void **memory);
/* Returns a new descriptor of our own memory, through which no other user but root can change it.
 * It needs /proc. */
int shared_memory_open_read_only(int fd);
/* Accepts NULL. */
void shared_memory_unmap(void *memory, size_t size);
/* Frees all but the first page of a span, in both processes. It reads as zeros afterwards. */
void shared_memory_free_rest(void *span, size_t size);
/* Drops all but the first page of a span from this process's page tables. The contents are kept. */
void shared_memory_drop_rest(void *span, size_t size);
