/* The command line of rdsd. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <urds.h>

struct rdsd_options {
    struct urds_attr attr;
    const char *hosts_path; /* of --probe, or NULL */
    int64_t probe_interval_ns;
    enum urds_transport probe_transport;
    struct metrics_address {
        bool is_given;
        struct urds_addr address;
    } metrics;
    bool help, version, verbose, gateway;
};

/* Reports what is wrong on stderr, and returns -EINVAL. */
int rdsd_options_parse(struct rdsd_options *options, int argc, char **argv);
void rdsd_options_help(FILE *to);
