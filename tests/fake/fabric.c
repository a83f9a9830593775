/* The lock, memory and descriptors that the model is built from, in one process or across several.
 *
 * There is no thread or daemon. Whichever process makes a call also moves the data that the call
 * sets going, as an adapter would, by reading and writing the memory of the other processes. A
 * process that is killed leaves its objects behind, like a host that has lost power. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/fake/model.h"

/* This range is free in a plain process, and allowed by both sanitizers. */
#define SHARED_ADDRESS 0x550000000000UL
#define SHARED_SIZE (1UL << 30) /* the file is sparse */
#define BLOCK_HEADER 16U

static struct fake_fabric private_fabric;
struct fake_fabric *fake = &private_fabric;
static pid_t self;

int fake_lock(void)
{
    if (pthread_mutex_lock(&fake->lock) == EOWNERDEAD)
        pthread_mutex_consistent(&fake->lock);
    return 0;
}

void fake_unlock(const int *unused)
{
    (void)unused;
    pthread_mutex_unlock(&fake->lock);
}

void fake_violation(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    fputs("fake provider: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    abort();
}

pid_t fake_self(void)
{
    return self;
}

/* ---- Memory ---- */

/* A shared block has a power of two as its size, and its header records the exponent. */
static void *allocate_shared(size_t size)
{
    size_t block_size = fake_power_of_two(size + BLOCK_HEADER);
    unsigned order = (unsigned)__builtin_ctzl(block_size);
    uint8_t *block = fake->free_blocks[order];

    if (block) {
        memcpy(&fake->free_blocks[order], block, sizeof(void *));
        memset(block + BLOCK_HEADER, 0, size);
    } else {
        REQUIRE(block_size <= SHARED_SIZE - fake->used, "the shared memory is full");
        block = (uint8_t *)fake + fake->used;
        fake->used += block_size;
    }
    block[0] = (uint8_t)order;
    return block + BLOCK_HEADER;
}

/* In one process we use the heap, so that AddressSanitizer sees a use after a destroy. */
void *fake_allocate(size_t size)
{
    void *memory = self ? allocate_shared(size) : calloc(1, size + !size);

    REQUIRE(memory, "out of memory");
    return memory;
}

void fake_free(void *memory)
{
    if (!self) {
        free(memory);
        return;
    }
    uint8_t *block = (uint8_t *)memory - BLOCK_HEADER;
    unsigned order = block[0];

    memcpy(block, &fake->free_blocks[order], sizeof(void *));
    fake->free_blocks[order] = block;
}

void *fake_new(struct fake_device *device, size_t size)
{
    fake->objects++;
    if (device)
        device->objects++;
    return fake_allocate(size);
}

void fake_delete(struct fake_device *device, void *object)
{
    fake->objects--;
    if (device)
        device->objects--;
    fake_free(object);
}

static bool copy_across(pid_t owner, void *theirs, void *ours, size_t length, bool writes)
{
    const struct iovec local = {ours, length}, remote = {theirs, length};
    ssize_t copied =
        (writes ? process_vm_writev : process_vm_readv)(owner, &local, 1, &remote, 1, 0);

    REQUIRE(copied >= 0 || errno == ESRCH || errno == EFAULT,
            "cannot reach the memory of process %d: %s", owner, strerror(errno));
    return copied == (ssize_t)length;
}

bool fake_copy(pid_t to_owner, void *to, pid_t from_owner, const void *from, size_t length)
{
    if (to_owner == self && from_owner == self) {
        memcpy(to, from, length);
        return true;
    }
    if (to_owner == self)
        return copy_across(from_owner, (void *)from, to, length, false);
    if (from_owner == self)
        return copy_across(to_owner, to, (void *)from, length, true);

    void *bytes = malloc(length);
    bool copied = bytes && copy_across(from_owner, (void *)from, bytes, length, false) &&
                  copy_across(to_owner, to, bytes, length, true);

    free(bytes);
    return copied;
}

/* ---- Descriptors ---- */

static int reopen(pid_t owner, int fd, int flags)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/fd/%d", owner, fd);
    return open(path, flags | O_CLOEXEC);
}

/* Another process can open a pipe through /proc, which it cannot do with an eventfd. Opening the
 * pipe again for reading and writing gives one descriptor that behaves much like an eventfd. */
int fake_signal_open(struct fake_signal *signal)
{
    int ends[2];

    *signal = (struct fake_signal){.owner = self, .fd = -1};
    if (!self) {
        signal->fd = eventfd(0, EFD_CLOEXEC);
    } else if (pipe2(ends, O_CLOEXEC) == 0) {
        signal->fd = reopen(self, ends[0], O_RDWR);
        close(ends[0]);
        close(ends[1]);
    }
    return signal->fd;
}

void fake_signal_raise(struct fake_signal *signal)
{
    if (signal->count++)
        return;
    if (signal->owner == self) {
        REQUIRE(eventfd_write(signal->fd, 1) == 0, "descriptor %d was closed behind its owner",
                signal->fd);
        return;
    }
    int fd = reopen(signal->owner, signal->fd, O_RDWR | O_NONBLOCK);

    if (fd >= 0) {
        eventfd_write(fd, 1);
        close(fd);
    }
}

void fake_signal_lower(struct fake_signal *signal)
{
    eventfd_t value;

    REQUIRE(--signal->count || eventfd_read(signal->fd, &value) == 0,
            "descriptor %d was read behind its owner", signal->fd);
}

void fake_require_nonblocking(int fd)
{
    REQUIRE(fcntl(fd, F_GETFL) & O_NONBLOCK, "reading descriptor %d could block", fd);
}

/* ---- Starting ---- */

static void init_fabric(void)
{
    pthread_mutexattr_t attr;

    pthread_mutexattr_init(&attr);
    if (self) {
        pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
        pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
    }
    pthread_mutex_init(&fake->lock, &attr);
    CDS_INIT_LIST_HEAD(&fake->devices);
    CDS_INIT_LIST_HEAD(&fake->qps);
    CDS_INIT_LIST_HEAD(&fake->ids);
    fake->used = fake_power_of_two(sizeof *fake);
}

static void lock_for_fork(void)
{
    fake_lock();
}

static void unlock_after_fork(void)
{
    fake_unlock(NULL);
}

static void join_as_this_process(void)
{
    self = getpid();
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* Yama would allow only our ancestors */
}

static void attach_shared(const char *folder, void (*populate)(void))
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/fabric", folder);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    REQUIRE(fd >= 0 && flock(fd, LOCK_EX) == 0 && ftruncate(fd, SHARED_SIZE) == 0,
            "cannot open %s: %s", path, strerror(errno));
    // NOLINTNEXTLINE(performance-no-int-to-ptr): every process needs the same address
    fake = mmap((void *)SHARED_ADDRESS, SHARED_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    REQUIRE((uintptr_t)fake == SHARED_ADDRESS, "cannot map %s at its fixed address", path);
    join_as_this_process();
    pthread_atfork(NULL, NULL, join_as_this_process);
    if (!fake->used) {
        init_fabric();
        populate();
    }
    flock(fd, LOCK_UN); /* the mapping would keep the lock after the close */
    close(fd);
}

void fake_attach(const char *folder, void (*populate)(void))
{
    if (folder) {
        attach_shared(folder, populate);
        return;
    }
    init_fabric();
    pthread_atfork(lock_for_fork, unlock_after_fork, unlock_after_fork);
    populate();
}
