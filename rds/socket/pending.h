/* Sockets that are not links: callers that have yet to say hello, and closes that linger. A
 * stranger decides how many there are and how long they stay, so both are bounded here. */
#pragma once

#include "rds/base/loop.h"

#define PENDING_LIMIT 256U
#define PENDING_TIMEOUT (5 * SECOND)

struct pending_socket {
    struct cds_list_head node;
    uint64_t deadline;
    /* Its time is up, or its place is needed. It calls pending_remove. */
    void (*evict)(struct pending_socket *pending_socket);
};

struct pending_list {
    struct loop *loop;
    struct cds_list_head sockets; /* oldest first */
    uint32_t count, limit;
    struct watch timer;
};

int pending_open(struct pending_list *list, struct loop *loop, uint32_t limit);
/* Evicts everyone. */
void pending_close(struct pending_list *list);
/* A full list evicts its oldest, so that a flood of idle sockets cannot lock a real peer out. */
void pending_add(struct pending_list *list, struct pending_socket *pending_socket,
                 void (*evict)(struct pending_socket *));
void pending_remove(struct pending_list *list, struct pending_socket *pending_socket);
/* False if the list is empty. */
bool pending_evict_oldest(struct pending_list *list);
