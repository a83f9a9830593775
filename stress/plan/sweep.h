/* --sweep: the sizes or depths to run, one after another.
 *
 * The passive side needs no option, and waits 30 s for each next run. A signal fails the sweep. */
#pragma once

#include "common/output/verdict.h"
#include "stress/plan/plan.h"

#define SWEEP_MAX_STEPS 64U

/* All zeros means that there is no sweep. */
struct sweep {
    bool of_depth; /* if false, it is the request size that varies */
    unsigned count;
    uint64_t values[SWEEP_MAX_STEPS];
};

/* Returns false, with the reason, if the text is no sweep. */
bool sweep_parse(struct sweep *sweep, const char *text, struct verdict *why);
void sweep_apply(const struct sweep *sweep, unsigned step, struct plan *plan);

static inline const char *sweep_name(const struct sweep *sweep)
{
    return sweep->of_depth ? "depth" : "size";
}
