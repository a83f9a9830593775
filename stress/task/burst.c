/* The bursty modes: a task fills every pipeline without reading, then lets them all drain. */
#include "common/base/clock.h"
#include "stress/task/internal.h"

#define IN_STEP_POLL_NS (100 * NS_PER_US)

static bool has_reached_limit(const struct task *task, enum count count)
{
    return task->args.stats->counts[count] >= task->request_limit * task->remotes.count;
}

/* A task that cannot send must read after all, or two full send buffers would deadlock. */
bool burst_is_filling(const struct task *task)
{
    return task_is_requesting(task) && remote_queue_length(&task->ready) &&
           !has_reached_limit(task, COUNT_REQUESTS_SENT);
}

int64_t burst_advance(struct task *task)
{
    uint64_t done = task->request_limit / task->plan.depth;
    if (!task_is_requesting(task) || !has_reached_limit(task, COUNT_ACKS_RECEIVED))
        return INT64_MAX;
    task->args.stats->bursts = done;
    for (uint64_t i = 0; task->plan.bursts_in_step && i < task->plan.tasks; i++)
        if (task->args.all_stats[i].bursts < done)
            return task->now_ns + IN_STEP_POLL_NS;
    task->request_limit += task->plan.depth;
    task_mark_all_ready(task);
    return INT64_MAX;
}
