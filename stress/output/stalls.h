/* Finds the outages that no link reports: a task has requests open, and gets no answer.
 *
 * A task that still hears from some peers has not stalled, so one stopped task of several shows
 * only in its own side's log. */
#pragma once

#include "common/base/clock.h"
#include "stress/pool/pool.h"

#define STALL_LEAST_NS NS_PER_S

/* All zeros is the state at the start of a run. */
struct stalls {
    struct {
        uint64_t answers;
        int64_t waiting_since_ns;
    } tasks[PLAN_MAX_TASKS];
    int64_t since_ns; /* when the current stall began, or 0 if there is none */
    unsigned task;    /* the first task that it held up */
    /* When a link last failed or came back; that is reported as a link event, not as a stall. */
    int64_t link_failed_ns;
};

struct stall {
    int64_t start_ns, length_ns;
    unsigned task;
};

/* Call stalls_check at least ten times a second, and stalls_close when requests stop. Both return
 * true when a stall has just ended during which the links stayed up. */
bool stalls_check(struct stalls *stalls, const struct pool *pool, int64_t now_ns,
                  struct stall *stall);
bool stalls_close(struct stalls *stalls, int64_t now_ns, struct stall *stall);
