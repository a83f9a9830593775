/* The command line. */
#pragma once

#include <urds.h>

#include "stress/cluster/settings.h"
#include "stress/plan/cpus.h"
#include "stress/plan/plan.h"
#include "stress/plan/sweep.h"

enum {
    EXIT_PASS,
    EXIT_FAIL,
    EXIT_USAGE,
    OPTIONS_RUN = -1,
};

struct options {
    struct plan plan; /* a passive side uses only its port and limits */
    struct urds_attr endpoint;
    struct cpus cpus;
    struct sweep sweep;
    struct cluster_options cluster;
    const char *cpus_text, *sweep_text;
    const char *send_name, *receive_name, *log_path;
    struct urds_addr send_addr, receive_addr; /* port 0; :: where there is no name */
    uint64_t duration_ns;                     /* 0: until a signal */
    uint64_t local, serve, reset, json, details, help, version;
    uint64_t report_cpu, show_histogram, outlier_us, cancel_sent_to, abort_after_s, ignored;
    uint64_t interval_ns;     /* 0 if it was not given */
    char **command;           /* the arguments, for the log */
    const char *for_report;   /* set by an option that only stress/review takes */
    const char *unknown_name; /* the one that could not be resolved, if any */
    bool port_given, size_given, depth_given;
};

/* Returns OPTIONS_RUN, or the exit status once it has printed help or what is wrong. */
int options_parse(struct options *options, int argc, char **argv);
