/* The lock, the count of objects and the descriptors behind channels. */
#include "tests/fake/model.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned objects;
static pid_t first_process;

int fake_lock(void)
{
    return pthread_mutex_lock(&lock);
}

void fake_unlock(const int *unused)
{
    (void)unused;
    pthread_mutex_unlock(&lock);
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

void *fake_new(struct fake_device *device, size_t size)
{
    void *object = calloc(1, size);

    REQUIRE(object, "out of memory");
    objects++;
    if (device)
        device->objects++;
    return object;
}

void fake_delete(struct fake_device *device, void *object)
{
    objects--;
    if (device)
        device->objects--;
    free(object);
}

int fake_signal_open(void)
{
    return eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE);
}

void fake_signal_raise(int fd)
{
    REQUIRE(eventfd_write(fd, 1) == 0, "descriptor %d was closed behind its owner", fd);
}

void fake_signal_lower(int fd)
{
    eventfd_t value;

    REQUIRE(eventfd_read(fd, &value) == 0, "descriptor %d was read behind its owner", fd);
}

void fake_require_nonblocking(int fd)
{
    REQUIRE(fcntl(fd, F_GETFL) & O_NONBLOCK, "reading descriptor %d could block", fd);
}

void fake_reset(void)
{
    FAKE_LOCKED;
    struct fake_device *device, *next;

    REQUIRE(objects == 0, "%u objects or unacknowledged events leaked", objects);
    cds_list_for_each_entry_safe(device, next, &fake_devices, node)
        fake_free_device(device);
}

static void lock_for_fork(void)
{
    fake_lock();
}

static void unlock_after_fork(void)
{
    fake_unlock(NULL);
}

__attribute__((constructor)) static void start(void)
{
    static const char *const addresses[] = {"127.0.0.1", "127.0.0.2", "::1"};
    struct fake_device *device = fake_add_device(&(struct fake_settings){.name = "fake0"});

    for (size_t i = 0; i < COUNT_OF(addresses); i++)
        fake_set_gid(device, 1, (int)i, addresses[i], IBV_GID_TYPE_ROCE_V2);
    first_process = getpid();
    pthread_atfork(lock_for_fork, unlock_after_fork, unlock_after_fork);
}

__attribute__((destructor)) static void finish(void)
{
    fflush(stdout);
    if (getpid() == first_process)
        fake_reset();
}
