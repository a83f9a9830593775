/* --show-perfdata: rows as CSV, with this host's RDS counters and CPU use. */
#ifndef STRESS_REPORT_PERFDATA_H
#define STRESS_REPORT_PERFDATA_H

#include "stress/report/rates.h"

enum cpu_use {
    CPU_USER,
    CPU_SYSTEM,
    CPU_IDLE,
    CPU_IRQ,
    CPU_USES
};

/* The readings at the end of the last row. */
struct perfdata {
    uint64_t counters[URDS_COUNTERS];
    uint64_t ticks[CPU_USES], interrupts;
};

/* Prints the header. */
void perfdata_start(struct perfdata *perfdata);
void perfdata_row(struct perfdata *perfdata, const struct plan *plan, const struct rates *rates);

#endif
