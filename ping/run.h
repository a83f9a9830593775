/* A run of rds-ping: it pings the destination, or all the hosts of a list at once. */
#pragma once

#include <stdatomic.h>

#include "common/cli/hosts.h"
#include "common/paths/path_verdict.h"
#include "common/topology/placement.h"
#include "ping/changes.h"

struct ping_run {
    struct ping_options options; /* the user's, adjusted to the number of hosts */
    struct ping_report *report;
    struct ping_changes changes;
    struct hosts hosts; /* empty without --hosts */
    struct topology topology;
    struct placement *placement; /* NULL without --topology */
    struct ping_target *targets; /* in the order of the list */
    size_t count, host_count;    /* with --all-ports, each port of a host has a target */
    int64_t duration_ns;
    struct path_verdict paths; /* of --paths */
    const char **path_hosts;   /* the names in it */
    atomic_size_t next_to_resolve;
};

/* Reads the hosts file, if there is one. Returns 0, or -errno with a sentence in error. Call
 * ping_run_close in either case. */
int ping_run_open(struct ping_run *run, struct ping_report *report, char error[HOSTS_ERROR_TEXT]);
/* Returns 0, and then every target has passed or has its reasons. If this host lacks the resources
 * to ping them all, it returns -errno with a sentence in error. */
int ping_run_all(struct ping_run *run, char error[HOSTS_ERROR_TEXT]);
void ping_run_close(struct ping_run *run);
