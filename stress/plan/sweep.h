/* --sweep: the sizes or depths to run, one after another. */
#pragma once

#include "stress/plan/plan.h"

#define SWEEP_MAX_STEPS 64U

/* All zeros is no sweep. */
struct sweep {
    bool of_depth; /* or of the request size */
    unsigned count;
    uint64_t values[SWEEP_MAX_STEPS];
};

/* Says on stderr what is wrong with the text. */
bool sweep_parse(struct sweep *sweep, const char *text);
void sweep_apply(const struct sweep *sweep, unsigned step, struct plan *plan);

static inline const char *sweep_name(const struct sweep *sweep)
{
    return sweep->of_depth ? "depth" : "size";
}
