/* Judges the totals of a run. It uses nothing else, so all sides reach the same verdict. */
#pragma once

#include <stddef.h>
#include <urds.h>

#include "common/output/verdict.h"
#include "stress/plan/plan.h"
#include "stress/plan/totals.h"

#define SIDE_NAME_TEXT 112

struct run_side {
    char name[SIDE_NAME_TEXT]; /* "the passive side (192.0.2.1)" */
    char host[URDS_ADDR_TEXT]; /* of a side of two: its address */
    bool requests;
    struct totals totals;
};

struct reconnects {
    uint64_t all, unrequested;
};

struct reconnects judge_reconnects(const struct run_side *sides, size_t count);
uint64_t judge_sum(const struct run_side *sides, size_t count, enum count what);
/* Adds a reason for each kind of damage that messages suffered. Any of the sides may be left out.
 */
void judge_faults(struct verdict *verdict, const struct run_side *sides, size_t count);
/* Adds every other reason. The run must not have been cut short, and every side must be given,
 * except a stock one, which has no totals. */
void judge_run(struct verdict *verdict, const struct limits *limits, const struct run_side *sides,
               size_t count);
