/* The command line of rdsd. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <urds.h>

struct rdsd_options {
    struct urds_attr attr;
    bool help, version, verbose, gateway;
};

/* Reports what is wrong on stderr, and returns -EINVAL. */
int rdsd_options_parse(struct rdsd_options *options, int argc, char **argv);
void rdsd_options_help(FILE *to);
