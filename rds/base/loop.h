/* An endpoint's event loop, as its users see it: watched descriptors and a queue of work items. */
#pragma once

#include <stdbool.h>
#include <urcu/list.h>
#include <urcu/wfcqueue.h>

#include "rds/base/util.h"

struct loop;

enum watch_kind {
    /* Only wakes a sleeping owner: the handler does not run while the owner is busy. It may call
     * link_failed and remove its own watch, and nothing else of the engine or the loop. */
    WATCH_DATA,
    /* The handler runs within milliseconds whatever the owner does, while the engine holds no
     * frame. It may do anything. */
    WATCH_CONTROL,
    /* Never runs, and costs an arrival nothing. It is there for the child of a fork to close. */
    WATCH_FORK_ONLY,
};

/* Level-triggered unless the events say otherwise. One descriptor may have a watch of each kind.
 * The child of a fork closes every watched descriptor, so that it keeps no port or link alive. */
struct watch {
    void (*ready)(struct watch *watch, uint32_t epoll_events);
    /* The loop's; they start zeroed. */
    struct cds_list_head node;
    int fd;
    enum watch_kind kind;
    bool active;
};

int loop_add(struct loop *loop, struct watch *watch, enum watch_kind kind, int fd,
             uint32_t epoll_events);
void loop_modify(struct loop *loop, struct watch *watch, uint32_t epoll_events);
/* Call it before closing the descriptor. It does nothing to a watch that is not active. */
void loop_remove(struct loop *loop, struct watch *watch);

/* Work for an endpoint's owner, from another thread. */
struct work_item {
    struct cds_wfcq_node node;
    /* Runs like a WATCH_CONTROL handler, and frees the item. discard is set when the endpoint is
     * closing: its transports are gone, so only free it. */
    void (*run)(struct work_item *work, bool discard);
};

/* Wait-free, from any thread, until the transport's destroy returns. */
void loop_post(struct loop *loop, struct work_item *work);

/* A descriptor that the whole process shares, such as a device's asynchronous events. Its handler
 * runs on the control thread, with no endpoint, and hands what it reads over by loop_post. */
struct shared_watch {
    void (*ready)(struct shared_watch *watch);
    int fd;
};

/* Callable by any endpoint's owner, but not from a shared handler or under a lock that one takes.
 * Once unwatch returns, the handler is not running and will not run. A handler whose descriptor
 * has died returns after calling shared_watch_mute. */
int shared_watch_start(struct shared_watch *watch);
void shared_watch_stop(struct shared_watch *watch);
void shared_watch_mute(struct shared_watch *watch);
