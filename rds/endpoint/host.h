/* The descriptors and the mailbox behind rds/core/host.h, as their owner sees them. */
#pragma once

#include "rds/core/host.h"
#include "rds/system/clock.h"
#include "rds/system/eventfd.h"

struct host {
    /* sleep_epoll holds the WATCH_DATA descriptors, control_epoll and the two eventfds. */
    int sleep_epoll, control_epoll;
    int mail_fd;   /* in control_epoll */
    int wakeup_fd; /* for urds_interrupt */
    /* program_epoll is urds_fd: sleep_epoll, and ready_fd for what the control thread found. */
    int program_epoll, ready_fd;
    struct watch mail_watch, wakeup_watch, control_watch;
    struct cds_list_head watches;
    struct __cds_wfcq_head mail_head;
    struct cds_wfcq_tail mail_tail;
    bool control_ready; /* seen in a sleep */
    bool exposed;       /* sleep_epoll is in program_epoll */
};

int host_open(struct host *host);
void host_close(struct host *host);
/* Makes program_epoll follow the transports. */
int host_expose(struct host *host);
/* In the child of a fork. Async-signal-safe. */
void host_disown(struct host *host);
/* Around a fork, so that the child finds whole lists. */
void host_lock_watches(void);
void host_unlock_watches(void);
/* Runs the handlers of ready WATCH_CONTROL descriptors. True if there were any. */
bool host_run_control(struct host *host);
/* Sleeps until a descriptor is ready and runs the WATCH_DATA handlers. 0 or -EINTR. */
int host_sleep(struct host *host, uint64_t timeout);
