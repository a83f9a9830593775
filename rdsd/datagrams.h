/* The thread that answers datagram probes. It is apart from the one that answers pings, so that
 * neither kind waits for the other. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "common/datagram/datagram.h"

/* Lets rdsd send probes of its own through the same queue pairs. The functions run in the thread,
 * and must not block. */
struct datagram_user {
    void (*event)(void *context, const struct datagram_event *event);
    /* Runs before each sleep, once the events have been taken. Returns when it must run again. */
    int64_t (*work)(void *context, struct datagram_endpoint *endpoint, int64_t now_ns);
    /* Runs once, as the thread ends, while the user's peers still exist. */
    void (*stop)(void *context);
    const int *fd; /* the work also runs when this is readable */
    void *context;
};

/* It starts zeroed. */
struct datagrams {
    struct datagram_endpoint *endpoint;
    struct datagram_user user;
    pthread_t thread;
    int wake_fd;
    bool is_running;
    atomic_bool must_stop;
};

/* Opens an endpoint that answers on the address and transports of attr. Returns 0, or -errno with
 * the cause in detail. */
int datagrams_open(struct datagrams *datagrams, const struct urds_attr *attr,
                   char detail[DATAGRAM_DETAIL_TEXT]);
/* Starts the thread, with every signal blocked. user may be NULL. Returns 0 or -errno. */
int datagrams_start(struct datagrams *datagrams, const struct datagram_user *user);
void datagrams_stop(struct datagrams *datagrams);
/* Ends the thread, and closes the endpoint with its peers. */
void datagrams_close(struct datagrams *datagrams);
