/* An endpoint: the engine, its transports, and what drives them in real time. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "rds/backend/backend.h"
#include "rds/base/control_thread.h"
#include "rds/base/loop.h"
#include "rds/engine/engine.h"

/* The control thread's own notes on an endpoint. */
struct supervision {
    struct control_task task;
    uint64_t claim_after; /* when an unanswered nudge means that the program is elsewhere */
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
    struct loop loop;
    struct supervision supervision;
    struct backend backend;
    struct cds_list_head in_process;
};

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
