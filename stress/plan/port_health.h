/* The RDMA ports that a run uses, before and after it. docs/user/soak.md says what fails a run. */
#pragma once

#include <urds.h>

#include "common/output/finding.h"
#include "common/output/jsonl.h"
#include "stress/plan/plan.h"

#define HEALTH_MAX_PORTS 32U
#define HEALTH_TEXT 768

/* It starts zeroed. */
struct health {
    struct health_port *ports[HEALTH_MAX_PORTS];
    size_t count;
    bool finished;
};

/* Takes the first reading of the path's port, unless it has one. The path may be NULL, or have no
 * port. */
void health_watch(struct health *health, const struct urds_path *path);
/* Takes the last reading of every port, once. */
void health_finish(struct health *health);
void health_free(struct health *health);

/* Ports are judged in the runs that limit reconnects: a stock -T run only reports them. */
static inline bool health_is_judged(const struct limits *limits)
{
    return limits->max_reconnects != PLAN_UNLIMITED;
}

/* Call it after health_finish. It adds a reason, which names the host and the port, for a degraded
 * link and for error counters that rose by more than a run of this length allows. */
void health_judge(const struct health *health, const struct limits *limits,
                  struct verdict *verdict);

/* Gives the same faults as findings about the named host. */
void health_find(const struct health *health, const struct limits *limits, const char *host,
                 struct findings *findings);

/* Writes a "port" line for each port: its first reading, or after health_finish both. */
void health_log(const struct health *health, struct jsonl *out);
/* Call it after health_finish. Describes a port's link and the counters that rose. Returns text. */
const char *health_text(const struct health *health, size_t index, char text[HEALTH_TEXT]);
