/* --baseline and --max-regression: the figures of a run that are worse than an earlier run's.
 * docs/user/soak.md gives the rules.
 *
 * A subnet is compared by its medians, and a node by its idle round trip and its port's total in
 * each direction. */
#pragma once

#include "stress/logreport/logs.h"

/* A zeroed struct means that there is no baseline. */
struct comparison {
    const struct run *baseline;
    struct run *run;
    double max_percent;       /* NAN without --max-regression */
    struct regression *worse; /* those that fail first, and then the worst first */
    size_t count;
    size_t compared; /* the figures that can fail the run, and that both runs have */
};

/* Fills in the rest from the first three members, and adds a finding to the run's regressions for
 * each figure that is worse. With --max-regression it adds reasons too. */
void comparison_make(struct comparison *comparison, struct verdict *verdict);
void comparison_free(struct comparison *comparison);
/* Adds the member "regressions". */
void comparison_write(struct json_object *line, const struct comparison *comparison);
