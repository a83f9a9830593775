/* The endpoint that answers pings. */
#pragma once

#include <stdbool.h>
#include <urds.h>

#include "rdsd/cpu_wait.h"

struct event_log {
    bool verbose;
    int64_t quiet_until_ns; /* peers cannot flood the log with complaints */
};

struct responder {
    struct urds_endpoint *endpoint;
    struct event_log log;
    struct cpu_wait cpu_wait;
};

/* Writes the event on stderr if it is worth a line. context is a struct event_log. */
void event_log_add(const struct urds_event *event, void *context);

/* Failures are -errno, explained by urds_last_error. */
int responder_open(struct responder *responder, const struct urds_attr *attr, bool verbose);
/* Answers until a signal asks to stop. */
int responder_serve(struct responder *responder);
void responder_close(struct responder *responder);
