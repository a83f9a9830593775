/* Sockets that are not links: callers that have yet to say hello, and closes that linger. A
 * stranger decides how many there are and how long they stay, so both are bounded here. */
#pragma once

#include "rds/base/loop.h"
#include "rds/transport/transport.h"

#define WAITLIST_LIMIT 256U
#define WAITLIST_PATIENCE (5 * SECOND)

struct waiter {
    struct cds_list_head node;
    uint64_t deadline;
    /* Its time is up, or its place is needed. It calls waitlist_remove. */
    void (*evict)(struct waiter *waiter);
};

struct waitlist {
    struct loop *loop;
    struct cds_list_head waiters; /* oldest first */
    uint32_t count, limit;
    struct watch timer;
};

int waitlist_open(struct waitlist *list, struct loop *loop, uint32_t limit);
/* Evicts everyone. */
void waitlist_close(struct waitlist *list);
/* A full list evicts its oldest, so that a flood of idle sockets cannot lock a real peer out. */
void waitlist_add(struct waitlist *list, struct waiter *waiter, void (*evict)(struct waiter *));
void waitlist_remove(struct waitlist *list, struct waiter *waiter);
/* False if the list is empty. */
bool waitlist_evict_oldest(struct waitlist *list);
