/* When the probes to one target are sent, and how long each is waited for.
 *
 * A probe that is due while the window is full is delayed until an earlier one is answered or times
 * out. If the target answers, that only slows the run down. If the target is silent, the delay is
 * taken out of the probe's timeout, so that the run keeps its schedule and ends one timeout after
 * the last probe was due. */
#pragma once

#include <stdbool.h>
#include <sys/param.h>

#include "common/base/clock.h"

/* The shortest timeout of a delayed probe, and the shortest pause after a failed send. It keeps a
 * run with no interval from spinning when the target is dead. */
#define PACE_MIN_WAIT_NS (10 * NS_PER_MS)

struct pace {
    int64_t interval_ns, timeout_ns;
    int64_t due_ns; /* of the next probe */
    bool silent;    /* a probe has timed out since the last reply */
};

/* Notes that a probe is sent now, and returns its deadline. */
static inline int64_t pace_sent(struct pace *pace, int64_t now_ns)
{
    if (pace->silent) {
        int64_t least_ns = MIN(PACE_MIN_WAIT_NS, pace->timeout_ns);
        int64_t deadline_ns = MAX(pace->due_ns + pace->timeout_ns, now_ns + least_ns);
        pace->due_ns = deadline_ns - pace->timeout_ns + pace->interval_ns;
        return deadline_ns;
    }
    pace->due_ns += pace->interval_ns;
    if (pace->due_ns <= now_ns) /* a sender that fell behind does not catch up in a burst */
        pace->due_ns = now_ns + pace->interval_ns;
    return now_ns + pace->timeout_ns;
}

static inline void pace_send_failed(struct pace *pace, int64_t now_ns)
{
    pace->due_ns = now_ns + MAX(pace->interval_ns, PACE_MIN_WAIT_NS);
}
