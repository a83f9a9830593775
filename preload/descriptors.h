/* Which descriptors are ours. Every call of the program asks, so the answer takes no lock. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#define DESCRIPTORS_IN_PAGE 1024U
#define DESCRIPTOR_PAGES 1024U

struct rds_socket;

struct descriptor {
    struct rds_socket *_Atomic socket;
    atomic_bool is_epoll;  /* an epoll instance to which one of our sockets has been added */
    atomic_bool is_helper; /* see helpers.c */
    atomic_uint waits;     /* the threads that wait in that instance */
};

/* A page is allocated when it is first needed, and never freed. */
extern struct descriptor *_Atomic descriptor_pages[DESCRIPTOR_PAGES];
/* The highest number that one of our sockets has ever had, or -1. */
extern atomic_int descriptors_highest_socket;

/* Returns NULL if no descriptor near this one has ever been ours. */
static inline __attribute__((always_inline)) struct descriptor *descriptor_find(int fd)
{
    unsigned number = (unsigned)fd / DESCRIPTORS_IN_PAGE;
    struct descriptor *page = number < DESCRIPTOR_PAGES ? descriptor_pages[number] : NULL;

    return page ? &page[(unsigned)fd % DESCRIPTORS_IN_PAGE] : NULL;
}

/* Returns NULL unless the descriptor is an RDS socket. */
static inline __attribute__((always_inline)) struct rds_socket *descriptor_socket(int fd)
{
    struct descriptor *descriptor = descriptor_find(fd);

    return descriptor ? descriptor->socket : NULL;
}

static inline bool descriptor_is_within(int fd, unsigned first, unsigned last)
{
    return fd >= 0 && (unsigned)fd >= first && (unsigned)fd <= last;
}

/* Returns NULL if the number is too high, or there is no memory. */
struct descriptor *descriptor_make(int fd);
/* Makes a new descriptor stand for the socket. If that fails, it closes the descriptor. Returns the
 * descriptor or -errno. */
int descriptor_attach(int fd, struct rds_socket *socket);
/* Forgets a descriptor, and closes its socket if no other stands for that. */
void descriptor_forget(int fd);
void descriptors_forget(unsigned first, unsigned last);
/* Follows a successful dup of any kind. Returns the copy or -errno. */
int descriptor_copied(int fd, int copy);
