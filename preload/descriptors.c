#include "preload/libc.h"

#include <stdlib.h>

#include "preload/descriptors.h"
#include "preload/socket.h"

struct descriptor *_Atomic descriptor_pages[DESCRIPTOR_PAGES];
atomic_int descriptors_highest_socket = -1;

struct descriptor *descriptor_make(int fd)
{
    unsigned number = (unsigned)fd / DESCRIPTORS_IN_PAGE;

    if (number < DESCRIPTOR_PAGES && !descriptor_pages[number]) {
        struct descriptor *none = NULL, *page = calloc(DESCRIPTORS_IN_PAGE, sizeof(*page));

        if (!atomic_compare_exchange_strong(&descriptor_pages[number], &none, page))
            free(page);
    }
    return descriptor_find(fd);
}

int descriptor_attach(int fd, struct rds_socket *socket)
{
    struct descriptor *descriptor = descriptor_make(fd);

    if (!descriptor) {
        NEXT(close)(fd);
        return -EMFILE;
    }
    for (int highest = descriptors_highest_socket;
         fd > highest && !atomic_compare_exchange_weak(&descriptors_highest_socket, &highest, fd);)
        continue;
    socket->descriptors++;
    descriptor_forget(fd);
    descriptor->socket = socket;
    return fd;
}

void descriptor_forget(int fd)
{
    struct descriptor *descriptor = descriptor_find(fd);

    if (!descriptor || !(descriptor->socket || descriptor->is_epoll) || process_is_borrowed())
        return;
    descriptor->is_epoll = false;

    struct rds_socket *socket = atomic_exchange(&descriptor->socket, NULL);

    if (socket && !--socket->descriptors)
        socket_close(socket);
}

void descriptors_forget(unsigned first, unsigned last)
{
    for (unsigned fd = first; fd <= last && fd < DESCRIPTOR_PAGES * DESCRIPTORS_IN_PAGE; fd++) {
        if (descriptor_find((int)fd))
            descriptor_forget((int)fd);
        else
            fd |= DESCRIPTORS_IN_PAGE - 1;
    }
}

int descriptor_copied(int fd, int copy)
{
    struct rds_socket *socket = descriptor_socket(fd);

    if (copy == fd)
        return copy;
    if (socket && !process_is_borrowed())
        return descriptor_attach(copy, socket);
    descriptor_forget(copy);
    return copy;
}
