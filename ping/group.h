/* Targets that have the same source address and transport, and so share an endpoint and a prober.
 * A run with one destination is one group with one target. */
#pragma once

#include "ping/changes.h"

struct ping_group {
    const struct ping_options *options;
    struct ping_report *report;   /* gets a line for each ping; NULL with --hosts */
    struct ping_changes *changes; /* NULL unless they are reported */
    struct ping_target **targets; /* each has its route; in probe_address_order, with no repeats */
    size_t count;
};

/* Pings the targets and diagnoses each. Several groups can run at once, in different threads. */
void ping_group_run(const struct ping_group *group);
