/* The parts of the command line that each part of the program needs. options.c fills them in. */
#pragma once

#include <urds.h>

#include "common/fabric/names.h"
#include "stress/plan/cpus.h"
#include "stress/plan/plan.h"
#include "stress/plan/sweep.h"

enum {
    EXIT_PASS,
    EXIT_FAIL,
    EXIT_USAGE,
};

/* What to print and to log. */
struct output_settings {
    uint64_t json, details, show_histogram;
    uint64_t interval_ns; /* 0 if it was not given */
    const char *log_path;
    char **command; /* the arguments, for the log */
};

/* One side of a run between two hosts. */
struct pair_settings {
    struct plan plan; /* a passive side uses only its port and limits */
    struct urds_attr endpoint;
    struct cpus cpus;
    struct sweep sweep;
    const char *send_name, *receive_name;
    struct urds_addr send_addr, receive_addr; /* port 0; :: where there is no name */
    struct address_pair other_family;         /* all zeros unless the names have both families */
    uint64_t duration_ns;                     /* 0: until a signal */
    uint64_t outlier_us, abort_after_s;
    bool local, serve, report_cpu, cancel_sent_to;
};

/* Which runs on this host --reset is meant for. */
struct reset_settings {
    const char *peer_name;
    struct urds_addr peer;
    struct urds_addr local; /* the address :: and the port 0 match any */
    struct address_pair other_family;
    uint64_t tos;
    bool tries_kernel; /* if no run matches */
};
