/* The control thread, of which a process has at most one. It runs the handlers of shared watches
 * (see shared_watch.h), and background tasks such as the upkeep of an endpoint. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <urcu/list.h>

#include "rds/base/deadline_heap.h"

struct control_task {
    /* Called when the task is added or woken, at next_run, and when its descriptor is readable.
     * Returns the descriptor that should wake the thread for this task, or -1. It must stay open
     * until the task returns another or is removed. */
    int (*run)(struct control_task *task, uint64_t now);
    uint64_t next_run; /* set by run: the latest time for the next call */
    bool fd_ready;     /* set for run: the descriptor that it returned last has become readable */
    /* The remaining fields belong to the thread. */
    struct deadline due;
    struct cds_list_head woken;
    int fd;       /* the one that is in the thread's epoll, or -1 */
    bool watched; /* that entry asks for events */
    bool refused; /* epoll had no room for the descriptor, so it counts as readable now and then */
};

/* The thread runs for as long as somebody holds it. Hold it for the whole life of any task or
 * shared watch. Each holder may have one task. Fails through explain(). */
int control_thread_hold(void);
void control_thread_release(void);

void control_thread_add(struct control_task *task);
/* Once this returns, the task is not running and will not run again. */
void control_thread_remove(struct control_task *task);
/* Has the task run soon. It does not wait for a task that is running. */
void control_thread_wake(struct control_task *task);
