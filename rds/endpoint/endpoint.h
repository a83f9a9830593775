/* An endpoint: the engine, its transports, and what drives them in real time. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "rds/core/engine.h"
#include "rds/core/host.h"
#include "rds/endpoint/backend.h"
#include "rds/system/clock.h"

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

/* The control thread's own notes on an endpoint. */
struct supervision {
    struct cds_list_head node;
    uint64_t next_look;
    uint64_t claim_after; /* when an unanswered nudge means that the program is elsewhere */
    bool woken;
};

struct urds_endpoint {
    atomic_uint gate; /* enum gate_flag */
    atomic_bool inside;
    struct engine engine;

    pthread_mutex_t custody; /* held by the control thread while it claims or runs the endpoint */
    atomic_bool sleeping, interrupted;
    unsigned armed_for; /* what urds_fd is to announce */
    bool announced;     /* ready_fd was written */
    enum urds_wait_mode wait_mode;
    uint64_t spin_budget;
    uint32_t waits_without_spin;
    enum urds_transport transport;
    uint64_t linger;
    struct host host;
    struct supervision supervision;
    struct backend backend;
};

/* ---- host.c ---- */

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
void eventfd_raise(int fd);
void eventfd_clear(int fd);

/* ---- transports.c ---- */

/* Opens the transports that the attributes ask for, and settles the port. */
int transports_open(struct urds_endpoint *endpoint, const struct urds_attr *attr);
void transports_close(struct urds_endpoint *endpoint);
int transports_route(struct engine *engine, const struct urds_addr *to,
                     struct transport **transport);

/* ---- wait.c ---- */

/* Everything but the fast path: timers, failed links and, if asked, connection events. */
void endpoint_service(struct urds_endpoint *endpoint, bool with_control);
/* Runs the endpoint for a program that is elsewhere. Returns when it must be run next. */
uint64_t endpoint_stand_in(struct urds_endpoint *endpoint);
/* Waits for acknowledgements, then for goodbyes. 0 or -ETIMEDOUT. */
int endpoint_wind_down(struct urds_endpoint *endpoint);
