/* The descriptors and the work queue behind rds/base/loop.h, as their owner sees them. */
#pragma once

#include "rds/base/clock.h"
#include "rds/base/eventfd.h"
#include "rds/base/loop.h"

struct loop {
    /* sleep_epoll holds the WATCH_DATA descriptors, control_epoll and the two eventfds. */
    int sleep_epoll, control_epoll;
    int work_fd;   /* in control_epoll */
    int wakeup_fd; /* for urds_interrupt */
    /* program_epoll is urds_fd: sleep_epoll, and ready_fd for what the control thread found. */
    int program_epoll, ready_fd;
    struct watch work_watch, wakeup_watch, control_watch;
    struct cds_list_head watches;
    struct __cds_wfcq_head work_head;
    struct cds_wfcq_tail work_tail;
    bool control_ready; /* seen in a sleep */
    bool exposed;       /* sleep_epoll is in program_epoll */
};

int loop_open(struct loop *loop);
void loop_close(struct loop *loop);
/* Makes program_epoll follow the transports. */
int loop_expose(struct loop *loop);
/* In the child of a fork. Async-signal-safe. */
void loop_disown(struct loop *loop);
/* Around a fork, so that the child finds whole lists. */
void loop_lock_watches(void);
void loop_unlock_watches(void);
/* Runs the handlers of ready WATCH_CONTROL descriptors. True if there were any. */
bool loop_run_control(struct loop *loop);
/* Sleeps until a descriptor is ready and runs the WATCH_DATA handlers. 0 or -EINTR. */
int loop_sleep(struct loop *loop, uint64_t timeout);
