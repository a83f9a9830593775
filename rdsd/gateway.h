/* rdsd --gateway. The library does the work, on a thread of its own. */
#pragma once

#include <urds_gateway.h>

#include "rdsd/options.h"
#include "rdsd/responder.h"

struct gateway {
    struct urds_gateway *running; /* NULL without --gateway */
    struct event_log log;
};

/* Failures are -errno, explained by urds_last_error. */
int gateway_open(struct gateway *gateway, const struct rdsd_options *options);
/* What the ready line adds. */
const char *gateway_summary(const struct gateway *gateway);
