/* An event loop: descriptors that are watched with epoll, and work items posted by other threads.
 *
 * Each endpoint and each gateway has one. The thread that is running it is called its owner. For
 * an endpoint that is the application's thread during a call, and otherwise the control thread. */
#pragma once

#include <stdbool.h>
#include <sys/eventfd.h>
#include <urcu/wfcqueue.h>

#include "rds/base/clock.h"
#include "rds/base/list.h"

enum watch_kind {
    /* Wakes an owner that is asleep. The handler does not run while the owner is busy polling. Of
     * the engine and the loop it may call only link_failed, and loop_remove on its own watch. */
    WATCH_DATA,
    /* The handler runs within milliseconds, whatever the owner is doing, at a moment when the
     * engine holds no received frame. It may call anything. */
    WATCH_CONTROL,
    /* The descriptor is not added to epoll, and no handler runs. It is listed only so that the
     * child of a fork closes it. */
    WATCH_FORK_ONLY,
};

/* A watch is level-triggered unless its epoll events say otherwise. One descriptor may have a watch
 * of each kind. The child of a fork closes every watched descriptor, so that it keeps no port or
 * link alive. */
struct watch {
    void (*ready)(struct watch *watch, uint32_t epoll_events);
    /* The remaining fields belong to the loop, and must start zeroed. */
    struct cds_list_head node;
    int fd;
    enum watch_kind kind;
    bool active;
};

/* Work that another thread hands to the loop's owner. */
struct work_item {
    struct cds_wfcq_node node;
    /* Runs under the same rules as a WATCH_CONTROL handler, and must free the item. If discard is
     * set, the loop is closing and the transports are gone, so it must do nothing else. */
    void (*run)(struct work_item *work, bool discard);
};

struct loop {
    int sleep_epoll;   /* holds the WATCH_DATA descriptors, control_epoll and wakeup_fd */
    int control_epoll; /* holds the WATCH_CONTROL descriptors and work_fd */
    int program_epoll; /* what urds_fd returns; holds ready_fd and, once exposed, sleep_epoll */
    int work_fd;       /* an eventfd, raised by loop_post */
    int wakeup_fd;     /* an eventfd, raised to end a sleep, as urds_interrupt does */
    int ready_fd;      /* an eventfd, raised when the control thread has work for the application */
    struct watch work_watch, wakeup_watch, control_watch;
    struct cds_list_head watches;
    struct __cds_wfcq_head work_head;
    struct cds_wfcq_tail work_tail;
    bool control_ready; /* a sleep found that control_epoll is ready */
    bool exposed;       /* sleep_epoll is in program_epoll */
};

/* ---- For the code that runs on a loop, such as a transport ---- */

/* Fails through explain(). */
int loop_add(struct loop *loop, struct watch *watch, enum watch_kind kind, int fd,
             uint32_t epoll_events);
void loop_modify(struct loop *loop, struct watch *watch, uint32_t epoll_events);
/* Call it before closing the descriptor. It does nothing to a watch that is not active. */
void loop_remove(struct loop *loop, struct watch *watch);
/* Any thread may call it, until the transport's destroy operation returns. It is wait-free. */
void loop_post(struct loop *loop, struct work_item *work);

/* ---- For the code that drives a loop ---- */

int loop_open(struct loop *loop);
void loop_close(struct loop *loop);
/* Makes program_epoll readable whenever a watched descriptor is ready. */
int loop_expose(struct loop *loop);
/* Runs the handlers of the WATCH_CONTROL descriptors that are ready. True if there were any. */
bool loop_run_control(struct loop *loop);
/* Sleeps until a descriptor is ready, and runs the WATCH_DATA handlers. Returns 0 or -EINTR. */
int loop_sleep(struct loop *loop, uint64_t timeout);

/* Closes all the loop's descriptors in the child of a fork. It is async-signal-safe. */
void loop_disown(struct loop *loop);

/* ---- A non-blocking eventfd, used as a flag that wakes a sleeper ---- */

static inline void eventfd_raise(int fd)
{
    eventfd_write(fd, 1);
}

static inline void eventfd_clear(int fd)
{
    eventfd_t count;

    eventfd_read(fd, &count);
}
