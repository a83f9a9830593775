/* The options of a cluster run. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "stress/cluster/schedule.h"
#include "stress/plan/settings.h"

#define CLUSTER_MAX_NODES 4096U
#define CLUSTER_MAX_RETESTS 20U
#define CLUSTER_NO_RANK UINT64_MAX
#define CLUSTER_DEFAULTS                                                                           \
    {                                                                                              \
        .rank = CLUSTER_NO_RANK, .retests = 2, .join_ns = 60 * NS_PER_S, .latency_factor = 2.1,    \
        .bandwidth_percent = 93, .loss_percent = -1                                                \
    }

struct cluster_options {
    const char *hosts_path, *pattern_text, *latency_text, *bandwidth_text, *topology_path;
    uint64_t rank, under_load, all_ports, together, retests, round_ns, join_ns;
    enum pattern pattern;
    double latency_factor, bandwidth_percent;
    double loss_percent; /* negative if --max-loss was not given */
    bool tasks_given;    /* -t was, so the leader does not choose */
    bool given;          /* any of them was, which makes this a cluster run */
};

/* All that a rank needs of the command line. */
struct cluster_settings {
    struct cluster_options cluster;
    struct plan plan;
    struct urds_attr endpoint;
    struct cpus cpus;
    struct output_settings output;
    uint64_t duration_ns; /* 0: one pass through the pattern */
    uint64_t outlier_us;
};
