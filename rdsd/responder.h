/* The endpoint that answers pings.
 *
 * The responder holds a little over 2 MiB of replies for each pinger, and drops further ones to
 * a pinger that does not read. A message above 1 MiB closes its sender's link. Without --verbose
 * it prints at most one line in 10 s, about dropped replies or trouble on this host, such as
 * descriptors that are about to run out. */
#pragma once

#include <stdbool.h>
#include <urds.h>

#include "common/measure/port_list.h"
#include "rdsd/cpu_wait.h"
#include "rdsd/datagrams.h"

struct event_log {
    bool verbose;
    int64_t quiet_until_ns; /* peers cannot flood the log with complaints */
};

struct responder {
    struct urds_endpoint *endpoint;
    struct datagrams datagrams;
    bool is_probing;
    struct event_log log;
    struct cpu_wait cpu_wait;
    struct in6_addr address; /* all zeros if it answers on every one */
    /* Reading the ports takes milliseconds, in which no ping is answered, so the list is kept. */
    unsigned char port_list[PORT_LIST_MAX_BYTES];
    size_t port_list_length;
    int64_t port_list_expiry_ns;
};

/* Writes the event on stderr if it is worth a line. context is a struct event_log. */
void event_log_add(const struct urds_event *event, void *context);

/* Failures are -errno, explained by urds_last_error. */
int responder_open(struct responder *responder, const struct urds_attr *attr, bool verbose);
/* Starts the datagram thread, which also runs the prober if there is one. Pings need no such
 * thread, so the result is false only if a prober cannot run. The reason is then on stderr. */
bool responder_start(struct responder *responder, const struct datagram_user *prober);
/* Answers until a signal asks to stop, and then ends the datagram thread. */
int responder_serve(struct responder *responder);
void responder_close(struct responder *responder);
