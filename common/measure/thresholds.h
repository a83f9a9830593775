/* The limits that a user can put on a measurement. Every program applies them through here. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Applies --max-p99, where a limit of 0 means that there is none. A percentile that was not
 * measured is NAN, and exceeds any limit. The comparison is in whole nanoseconds, so that a figure
 * that was read back from a log gets the same verdict as it did in the live run. */
static inline bool p99_exceeds_limit(double p99_ns, int64_t limit_ns)
{
    return limit_ns && !(p99_ns < (double)limit_ns + 0.5);
}
