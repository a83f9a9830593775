/* What the command line has asked rds-info to do. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/topology/topology.h"

/* In the order in which they print. */
enum view_id {
    VIEW_IB,
    VIEW_TCP,
    VIEW_COUNTERS,
    VIEW_SOCKETS,
    VIEW_CONNECTIONS,
    VIEW_PATHS,
    VIEW_RECEIVE_QUEUE,
    VIEW_SEND_QUEUE,
    VIEW_RETRANSMIT_QUEUE,
    STOCK_VIEWS,
    VIEW_LINKS = STOCK_VIEWS,
    VIEW_DEVICES,
    VIEW_MESH,
    VIEW_HISTORY,
    VIEWS
};

/* What rds-info does in place of showing views. */
enum info_task {
    TASK_VIEWS,
    TASK_TRAFFIC,
    TASK_PROMETHEUS,
    TASK_CHECK,
    TASK_FABRIC,
    TASK_ROUTE,
    TASKS
};

/* Of --fabric and --route. What was not given is NULL, empty or 0. */
struct fabric_options {
    const char *route[2];
    const char *baseline, *html, *name_map, *thresholds;
    char device[64];
    unsigned port;
    enum routing routing;
};

struct info_options {
    enum info_task task;
    char **command; /* of --traffic, or NULL */
    struct fabric_options fabric;
    bool views[VIEWS], tasks_given[TASKS];
    bool ipv6, verbose, json, all_namespaces, mpi, help, version;
    const char *extra_columns; /* -o, or NULL */
    int64_t watch_ns;          /* 0 unless --watch or --traffic */
};
