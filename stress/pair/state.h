/* What the files of a session share. */
#pragma once

#include "stress/pair/session.h"
#include "stress/pool/cpu_spinner.h"
#include "stress/pool/path_survey.h"
#include "stress/pool/reset.h"

/* The last link break whose cause this side saw for itself, as opposed to the peer hanging up. */
struct own_break {
    struct urds_event event; /* if its type is set */
    int64_t time_ns;
    bool recovered;
};

struct pair_session {
    const struct pair_settings *options;
    const struct plan *plan;
    struct control *control;
    struct run_report *report;
    bool active;

    struct remote_spec remotes[PLAN_MAX_TASKS];
    struct task_setup setup;
    struct pool pool;
    struct cpu_spinners spinners;
    struct reset_socket reset_socket;

    struct side_status own;
    struct counts counts; /* as of now_ns */
    struct outcome outcome;
    uint64_t burn_in[PLAN_MAX_TASKS];    /* each task's work before the measured period */
    struct urds_event last_link_failure; /* if its type is set */
    struct own_break own_break;

    struct path_survey survey;
    bool has_begun_survey;
    struct path_verdict paths;
    const char *host_names[2];

    int64_t now_ns, stage_ns;
    int64_t moved_ns;      /* when a task here last received anything */
    int64_t progressed_ns; /* when either side last did, or changed its stage */
    int64_t stock_go_ns;   /* when the timetable of a stock peer began */
    int64_t failed_ns;     /* 0 while neither side has a failure */
    uint64_t progress_seen;
    bool abandoned; /* this side has stopped waiting for the peer */
};

enum {
    OWN_SIDE,
    PEER_SIDE
};

/* Whether there is a failure that stops the run. A fault of a port or a low bandwidth does not: it
 * is found after the traffic has ended, and leaves the other limits to be judged. */
static inline bool has_fatal_failure(const struct side_status *status)
{
    return status->failures.count > verdict_count_of(&status->failures, REASON_PORT_HEALTH) +
                                        verdict_count_of(&status->failures, REASON_BANDWIDTH);
}

/* stages.c */
struct sample session_sample(const struct pair_session *session);
/* Whether the tasks have drained or, after a failure, have tried for long enough. */
bool session_has_drained(const struct pair_session *session);
/* Takes the last reading of the port, logs it, and adds what is wrong with it. */
void session_check_ports(struct pair_session *session, struct verdict *verdict);
/* Moves on by one stage if it can. */
bool session_advance(struct pair_session *session);
/* Completes the outcome, at whatever stage the session has ended. */
void session_conclude(struct pair_session *session);

/* port_load.c */
/* Once the links are up: notes the port's rate, and fails if --min-bandwidth is a share of a rate
 * that is unknown. */
void session_read_port(struct pair_session *session);
/* Once requests have stopped: works out what the port moved, and applies --min-bandwidth. */
void session_measure_port(struct pair_session *session);

/* paths.c. They do nothing in a run without --paths. */
void session_paths_open(struct pair_session *session);
/* Returns whether this side's status has changed. */
bool session_paths_turn(struct pair_session *session);
/* Whether both sides have all the flows of both. */
bool session_paths_are_known(const struct pair_session *session);
void session_paths_judge(struct pair_session *session);

/* stock.c. These stand in for the peer's status when the peer is the stock tool. */
void stock_enter(struct pair_session *session);
bool stock_is_stage_done(const struct pair_session *session);
void stock_check_peer(struct pair_session *session);
void stock_judge(struct pair_session *session);

/* deadlines.c */
/* How long the peer may be silent at a time when no traffic shows that it is alive. */
int64_t session_control_limit_ns(const struct pair_session *session);
/* Fails or abandons the session if something has taken too long. */
void session_check_deadlines(struct pair_session *session);
