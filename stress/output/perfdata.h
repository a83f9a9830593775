/* --show-perfdata: rows as CSV, with this host's RDS counters and CPU use. */
#pragma once

#include "stress/output/rates.h"

enum cpu_use {
    CPU_USER,
    CPU_SYSTEM,
    CPU_IDLE,
    CPU_IRQ,
    CPU_USES
};

#define PERFDATA_MAX_COUNTERS 256U

struct perfdata_counter {
    char name[33];
    uint64_t value;
};

/* The readings at the end of the last row. */
struct perfdata {
    bool of_kernel; /* the counters are kernel RDS's, not the library's */
    /* How many counters the header names, and how many the last reading had. */
    size_t columns, found;
    struct perfdata_counter counters[PERFDATA_MAX_COUNTERS];
    uint64_t ticks[CPU_USES], interrupts;
};

/* Prints the header. */
void perfdata_start(struct perfdata *perfdata, bool of_kernel);
void perfdata_row(struct perfdata *perfdata, const struct plan *plan,
                  const struct row_rates *rates);
