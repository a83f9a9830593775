/* When pings leave, and how long each is waited for.
 *
 * A ping that is due while the window is full waits for a place. If the peer answers, that only
 * slows the run down. If the peer is silent, the wait comes out of the ping's timeout, so the run
 * keeps its schedule and ends one timeout after the last ping was due. */
#pragma once

#include <stdbool.h>
#include <sys/param.h>

#include "common/base/clock.h"

/* The least that a held ping is waited for, and the pause after a failed send. It keeps a run with
 * no interval from spinning on a dead peer. */
#define PACE_PATIENCE_NS (10 * NS_PER_MS)

struct pace {
    int64_t interval_ns, timeout_ns;
    int64_t due_ns; /* of the next ping */
    bool silent;    /* a ping has timed out since the last reply */
};

/* Notes that a ping leaves now, and returns its deadline. */
static inline int64_t pace_sent(struct pace *pace, int64_t now_ns)
{
    if (pace->silent) {
        int64_t least_ns = MIN(PACE_PATIENCE_NS, pace->timeout_ns);
        int64_t deadline_ns = MAX(pace->due_ns + pace->timeout_ns, now_ns + least_ns);
        pace->due_ns = deadline_ns - pace->timeout_ns + pace->interval_ns;
        return deadline_ns;
    }
    pace->due_ns += pace->interval_ns;
    if (pace->due_ns <= now_ns) /* missed turns are not made up for in a burst */
        pace->due_ns = now_ns + pace->interval_ns;
    return now_ns + pace->timeout_ns;
}

static inline void pace_send_failed(struct pace *pace, int64_t now_ns)
{
    pace->due_ns = now_ns + MAX(pace->interval_ns, PACE_PATIENCE_NS);
}
