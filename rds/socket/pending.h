/* Sockets that are not links: connections whose handshake has not arrived, and closed links that
 * linger. Other hosts decide how many there are and how long they stay, so both are limited
 * here. */
#pragma once

#include "rds/base/loop.h"

#define PENDING_LIMIT 256U
#define PENDING_TIMEOUT (5 * SECOND)

struct pending_socket {
    struct cds_list_head node;
    uint64_t deadline;
    /* Called when the socket has timed out or the list is full. It must call pending_remove. */
    void (*evict)(struct pending_socket *pending_socket);
};

struct pending_list {
    struct loop *loop;
    struct cds_list_head sockets; /* oldest first */
    uint32_t count, limit;
    struct watch timer;
};

int pending_open(struct pending_list *list, struct loop *loop, uint32_t limit);
/* Evicts all the sockets. */
void pending_close(struct pending_list *list);
/* A full list evicts its oldest, so that a flood of idle sockets cannot lock a real peer out. */
void pending_add(struct pending_list *list, struct pending_socket *pending_socket,
                 void (*evict)(struct pending_socket *));
void pending_remove(struct pending_list *list, struct pending_socket *pending_socket);
/* Returns false if the list is empty. */
bool pending_evict_oldest(struct pending_list *list);
