/* Finds the outages that no link reports: a task has requests open, and gets no answer. */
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
    int64_t since_ns;       /* of the stall that is going on; 0 if none is */
    unsigned task;          /* the first that it held up */
    int64_t link_failed_ns; /* when a link last failed or came back, which is reported as such */
};

struct stall {
    int64_t start_ns, length_ns;
    unsigned task;
};

/* Call ten times a second or more. Both return true as a stall ends, in which the links stayed up.
 */
bool stalls_check(struct stalls *stalls, const struct pool *pool, int64_t now_ns,
                  struct stall *stall);
bool stalls_close(struct stalls *stalls, int64_t now_ns, struct stall *stall);
