/* The command line. */
#pragma once

#include <urds.h>

#include "common/cli/options.h"
#include "stress/cluster/settings.h"
#include "stress/plan/settings.h"

#define OPTIONS_RUN (-1)

struct options {
    struct plan plan; /* a passive side uses only its port and limits */
    struct urds_attr endpoint;
    struct cpus cpus;
    struct sweep sweep;
    struct cluster_options cluster;
    struct output_settings output;
    const char *cpus_text, *sweep_text;
    const char *send_name, *receive_name;
    struct urds_addr send_addr, receive_addr; /* port 0; :: where there is no name */
    struct address_pair other_family;         /* all zeros unless the names have both families */
    uint64_t duration_ns;                     /* 0: until a signal */
    uint64_t local, serve, reset, help, version;
    uint64_t report_cpu, outlier_us, cancel_sent_to, abort_after_s, ignored;
    const char *for_report;   /* set by an option that only --report takes */
    const char *unknown_name; /* the one that could not be resolved, if any */
    bool port_given, size_given, depth_given;
    char complaint[OPTIONS_COMPLAINT_TEXT]; /* what was said on stderr about a mistake */
};

/* Returns OPTIONS_RUN, or the exit status once it has printed help or what is wrong. */
int options_parse(struct options *options, int argc, char **argv);
/* Reads the texts and fills in a cluster's defaults. Returns NULL, or what is wrong. */
const char *cluster_options_finish(struct options *options);

struct pair_settings options_for_pair(const struct options *options);
struct cluster_settings options_for_cluster(const struct options *options);
struct reset_settings options_for_reset(const struct options *options);
