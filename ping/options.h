/* The command line of rds-ping. */
#pragma once

#include <urds.h>

#include "common/cli/options.h"

struct ping_options {
    struct urds_attr attr;
    const char *destination, *hosts_path; /* one of them is NULL */
    const char *topology_path;
    const char *source;    /* NULL lets the routing table choose */
    const char *multicast; /* the group as the user wrote it, or NULL */
    struct urds_addr group;
    bool datagram;   /* it is set for --multicast too */
    uint64_t count;  /* 0 means no end */
    uint32_t window; /* the most pings that wait for a reply */
    uint32_t size;
    uint32_t paths; /* flows to each target, or 0. It implies datagram. */
    int64_t interval_ns, timeout_ns;
    int64_t duration_ns, max_p99_ns; /* 0 means no limit */
    double max_loss_percent;         /* 100 means no limit */
    bool has_count, has_timeout;     /* the user gave the value */
    bool has_interval, has_window, has_max_loss;
    bool has_table; /* there is a row for each target, and no line for each ping */
    bool all_ports, flood, quiet, timestamps, json, details, help, version;

    char complaint[OPTIONS_COMPLAINT_TEXT]; /* the first mistake in the command line, or empty */
    bool wants_usage;                       /* the usage text is printed with the complaint */
};

/* Returns 0, or -EINVAL with a complaint. It reads on after a mistake, so that json is valid in
 * either case. It reports unknown options on stderr, as the stock tool does. */
int ping_options_parse(struct ping_options *options, int argc, char **argv);
void ping_options_help(FILE *to);
