#include "rds/base/shared_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

int shared_memory_create(const char *name, size_t size)
{
    int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return -errno;
    if (ftruncate(fd, (off_t)size) < 0 || fcntl(fd, F_ADD_SEALS, SEALS) < 0) {
        int error = errno;
        close(fd);
        return -error;
    }
    return fd;
}

/* Without the new mode, whoever holds the descriptor could open it again for writing. A write seal
 * would not do, since it also stops the owner from freeing pages, and needs Linux 5.1. */
int shared_memory_open_read_only(int fd)
{
    char path[48];
    snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", fd);
    int read_only = fchmod(fd, S_IRUSR) < 0 ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    return read_only < 0 ? -errno : read_only;
}

/* Check the seals first. Only shared memory has them, so the other two calls cannot then block on a
 * peer's file system. Huge pages are refused, since touching one raises SIGBUS when the pool is
 * empty. */
static bool is_safe_to_map(int fd, size_t size)
{
    struct statfs file_system;
    struct stat file;
    int seals = fcntl(fd, F_GET_SEALS);
    return seals >= 0 && (seals & SEALS) == SEALS && fstatfs(fd, &file_system) == 0 &&
           file_system.f_type == TMPFS_MAGIC && fstat(fd, &file) == 0 &&
           file.st_size == (off_t)size;
}

static int map(int fd, size_t size, int protection, void **memory)
{
    if (!is_safe_to_map(fd, size))
        return -EPROTO;
    void *mapped = mmap(NULL, size, protection, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED)
        return errno == EPERM || errno == EACCES ? -EPROTO : -errno;
    madvise(mapped, size, MADV_DONTFORK);
    *memory = mapped;
    return 0;
}

int shared_memory_map(int fd, size_t size, void **memory)
{
    return map(fd, size, PROT_READ | PROT_WRITE, memory);
}

int shared_memory_map_read_only(int fd, size_t size, void **memory)
{
    return map(fd, size, PROT_READ, memory);
}

void shared_memory_unmap(void *memory, size_t size)
{
    if (memory)
        munmap(memory, size);
}

static void advise_rest(void *span, size_t size, int advice)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)span + page, size - page, advice);
}

void shared_memory_free_rest(void *span, size_t size)
{
    advise_rest(span, size, MADV_REMOVE);
}

void shared_memory_drop_rest(void *span, size_t size)
{
    advise_rest(span, size, MADV_DONTNEED);
}
