/* rds-ping --hosts: a run for each host of a list, all at once. */
#pragma once

#include <stdatomic.h>

#include "common/cli/hosts.h"
#include "ping/report.h"

struct survey_row {
    struct ping_run *own;
    const struct ping_run *result; /* own, or that of another name for the same address */
};

struct survey {
    struct ping_run *total; /* has the user's options and report, and gets the verdict */
    struct hosts hosts;
    struct ping_run *runs;
    struct survey_row *rows;     /* in the order of hosts */
    struct ping_options options; /* of each run */
    struct ping_report muted;
    atomic_size_t next_to_resolve;
};

/* Reads the hosts file. Call survey_close whatever it returns. */
int survey_open(struct survey *survey, struct ping_run *total, char *error, size_t size);
/* Leaves a verdict in the result of every row. */
void survey_run(struct survey *survey);
/* Gives the verdict on the whole, and prints it with the rows. */
void survey_report(const struct survey *survey);
void survey_close(struct survey *survey);
