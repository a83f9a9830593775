/* The task processes of one host, as their parent sees them. The parent never opens an endpoint,
 * so it is always safe for it to fork. */
#pragma once

#include "stress/task/task.h"

struct pool {
    const struct task_setup *setup;
    unsigned count;             /* tasks started */
    pid_t pids[PLAN_MAX_TASKS]; /* 0 once reaped */
    struct pool_memory *memory;
    int update_fd; /* readable when pool_next_update has something; -1 with no pool */
    int64_t started_ns, checked_ns;
    /* The round trips of the run's earlier pools, which pool_rtt adds. It may be NULL. */
    const struct histogram *earlier_rtt;
};

/* Starts the tasks. Whatever the result, call pool_stop. */
bool pool_start(struct pool *pool, const struct task_setup *setup, struct verdict *why);
/* Ends the tasks and frees the pool. A task that crashes adds a reason. One that is merely slow to
 * close says nothing about the run: it is killed, and sooner if the run has already failed. Returns
 * how many tasks were killed. */
unsigned pool_stop(struct pool *pool, struct verdict *verdict);

void pool_set_phase(struct pool *pool, enum task_phase phase);
void pool_set_probing(struct pool *pool, enum probe_window window, enum probe_pace pace);
/* Tells the tasks to drop this peer. */
void pool_abandon(struct pool *pool, size_t peer);
void pool_request_reset(struct pool *pool);
bool pool_reset_done(const struct pool *pool);
/* After pool_reset_done: whether the transport has no way to reset a link. */
bool pool_reset_refused(const struct pool *pool);
void pool_note_interrupt(struct pool *pool);

/* Call at least ten times a second: it shows the tasks that their parent is alive. Adds a reason
 * for the first few tasks that have failed, died or stopped. */
void pool_check(struct pool *pool, int64_t now_ns, struct verdict *why);
bool pool_next_update(struct pool *pool, struct task_update *update);
/* How many tasks are in this state or a later one. */
unsigned pool_count_reached(const struct pool *pool, enum task_state state);
/* Whether every task is in this state or a later one. */
bool pool_reached(const struct pool *pool, enum task_state state);

/* After PHASE_PAUSE: whether no task has a request open. */
bool pool_has_paused(const struct pool *pool);
/* How long the tasks together have been ready to run, but without a processor. */
int64_t pool_cpu_wait_ns(const struct pool *pool);
/* How long they have worked or been ready to, which leaves out sleeping and spinning. Only for the
 * load of a cluster. */
int64_t pool_busy_ns(const struct pool *pool);
/* Whether every dial has been answered or given up. */
bool pool_has_dialled(const struct pool *pool);
/* After PHASE_CLOSE: whether pool_stop would return at once. */
bool pool_has_closed(const struct pool *pool);

/* Returns one task's figures for the peers, as an array. */
struct peer_stats *pool_peer_stats(const struct pool *pool, unsigned task);
/* The round trips to one peer. The pool must be a probing one, and must have drained. */
const struct histogram *pool_probe_rtt(const struct pool *pool, size_t peer,
                                       enum probe_window window);
struct counts pool_counts(const struct pool *pool);
uint64_t pool_task_count(const struct pool *pool, unsigned task, enum count count);
/* The round trips so far. They are exact only once the tasks have drained. */
void pool_rtt(const struct pool *pool, struct histogram *rtt);
/* Returns NULL until the links of the first task are up. */
const struct urds_path *pool_path(const struct pool *pool);
