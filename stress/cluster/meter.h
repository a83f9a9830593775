/* What a rank measures of its peers in one round. It reads the figures of the round's tasks, gives
 * up the peers that fail, and leaves the results in the rank's own node and its row of the matrix.
 */
#pragma once

#include "common/fabric/loss.h"
#include "stress/cluster/loss_probes.h"
#include "stress/cluster/task_group.h"
#include "stress/output/report.h"

/* The counts are the tasks' at the last report, since tasks may go on for many rounds. */
struct metered_peer {
    bool dropped;
    bool was_answered;        /* at least one request of the load was answered */
    uint64_t probes[WINDOWS]; /* as the window began */
    uint64_t packets, lost_packets, breaks;
    uint64_t answers;         /* of the load's window, once it has closed */
    double answers_per_s;     /* over that window */
    int64_t overdue_ns;       /* the wait that was going on when the window's time was up */
    double rate_sum, windows; /* of the rounds that these tasks have had */
};

struct meter {
    struct cluster_state *cluster;
    struct run_report *report;
    const struct command *command;
    struct task_group *groups; /* by role */
    struct round_peer peers[CLUSTER_MAX_NODES];
    struct metered_peer states[CLUSTER_MAX_NODES];
    size_t count;
    bool links_are_new;
    struct loss_probes loss_probes;
    int64_t greeting_began_ns, window_began_ns;
    bool time_is_up; /* of the load's window */
    /* As the window began: the tasks' waits for a processor, the probes, and the port's counters.
     */
    int64_t cpu_wait_ns;
    struct counts probe_counts;
    struct port_loss port_loss;
    struct host_figures host;
    int64_t busy_ns;                   /* of the load's tasks, as its window began */
    double all_busy_ns, all_loaded_ns; /* of one of them, in the rounds of the pattern */
};

/* Finds the round's peers, for new tasks. Returns whether there are any. */
bool meter_find_peers(struct meter *meter);
/* Call as each phase of a round begins, before the tasks are told. */
void meter_enter_phase(struct meter *meter, int64_t now_ns);
/* Call at every turn while there are tasks. */
void meter_watch_peers(struct meter *meter, int64_t now_ns);
/* A window lasts its time, and then until every peer that is still there has been measured. */
bool meter_has_measured(struct meter *meter, enum probe_window window, int64_t now_ns);
/* Returns whether the rank sent any requests in the window. */
bool meter_end_load(struct meter *meter, int64_t now_ns);
/* Whether every peer that was given up has been let go by the tasks. */
bool meter_has_let_go(const struct meter *meter);
/* Once the tasks have drained or paused. */
void meter_report(struct meter *meter, int64_t now_ns);
