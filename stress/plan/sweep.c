#include "stress/plan/sweep.h"

#include <string.h>
#include <sys/param.h>

#include "stress/plan/ranges.h"

static bool add_steps(struct sweep *sweep, struct range range, struct verdict *why)
{
    for (uint64_t value = range.first; sweep->count < SWEEP_MAX_STEPS; value = MAX(2 * value, 1)) {
        sweep->values[sweep->count++] = MIN(value, range.last);
        if (value >= range.last)
            return true;
    }
    verdict_fail(why, "--sweep takes at most %u steps", SWEEP_MAX_STEPS);
    return false;
}

static bool names(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

bool sweep_parse(struct sweep *sweep, const char *text, struct verdict *why)
{
    struct ranges ranges;
    sweep->of_depth = names(text, "depth=");
    if (!(sweep->of_depth || names(text, "size=")) ||
        !ranges_parse(&ranges, strchr(text, '=') + 1, UINT32_MAX)) {
        verdict_fail(
            why,
            "invalid sweep '%s': --sweep takes size= or depth=, then numbers and rising ranges, "
            "such as size=64-64k or depth=1,8,32",
            text);
        return false;
    }
    for (size_t i = 0; i < ranges.count; i++)
        if (!add_steps(sweep, ranges.of[i], why))
            return false;
    return true;
}

void sweep_apply(const struct sweep *sweep, unsigned step, struct plan *plan)
{
    *(sweep->of_depth ? &plan->depth : &plan->request_size) = sweep->values[step];
}
