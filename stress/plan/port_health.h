/* The RDMA ports that a run uses, before and after it. docs/user/soak.md says what fails a run. */
#pragma once

#include <urds.h>

#include "common/output/jsonl.h"
#include "stress/plan/plan.h"

#define HEALTH_MAX_PORTS 32U
#define HEALTH_TEXT 768

/* All zeros watches no port. */
struct health {
    struct health_port *ports[HEALTH_MAX_PORTS];
    size_t count;
    bool finished;
};

/* Takes the first reading of the path's port, unless it has one. The path may be NULL, or have no
 * port. A reading opens the device for a moment and can take a second on an emulated host. */
void health_watch(struct health *health, const struct urds_path *path);
/* Takes the last reading of every port, once. */
void health_finish(struct health *health);
void health_free(struct health *health);

/* Ports are judged in the runs that limit reconnects: a stock -T run only reports them. */
static inline bool health_is_judged(const struct limits *limits)
{
    return limits->max_reconnects != PLAN_UNLIMITED;
}

/* After health_finish. Adds a reason, which names host and port, for a degraded link and for a rise
 * in the listed error counters. */
void health_judge(const struct health *health, const struct limits *limits,
                  struct verdict *verdict);

/* Writes a "port" line for each port: its first reading, or after health_finish both. */
void health_log(const struct health *health, struct jsonl *out);
/* After health_finish: a port's link and the counters that rose, for people. Returns text. */
const char *health_text(const struct health *health, size_t index, char text[HEALTH_TEXT]);
