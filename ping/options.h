#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <urds.h>

struct ping_options {
    struct urds_attr attr;
    const char *destination, *hosts_path; /* one of them is NULL */
    const char *source;                   /* NULL: by route */
    uint64_t count;                       /* 0: endless */
    uint32_t window;                      /* the most pings outstanding */
    uint32_t size;
    int64_t interval_ns, timeout_ns;
    int64_t duration_ns, max_p99_ns; /* 0: no limit */
    double max_loss_percent;         /* 100: no limit */
    bool has_count, has_timeout;     /* given, and not a default */
    bool flood, quiet, timestamps, json, details, help, version;

    char complaint[320]; /* the first thing wrong with the command line, or empty */
    bool wants_usage;    /* the complaint goes with the usage text */
};

/* Returns 0, or -EINVAL with a complaint. It reads on after a fault, so json is always valid. */
int ping_options_parse(struct ping_options *options, int argc, char **argv);
void ping_options_help(FILE *to);
