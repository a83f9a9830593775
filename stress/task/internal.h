/* The inside of a task, shared by the files of this folder.
 *
 * Each turn of the loop receives a batch, reads the clock once and sends a batch. A task always
 * reads, whether or not it can send: the acks that it owes take two bytes each, and the depth
 * bounds them. So full send buffers at both ends of a link cannot deadlock a run. */
#pragma once

#include "stress/task/remote.h"

/* For functions whose argument `extended` is a constant, so that the copy for plain runs has no
 * test of it. */
#define INLINE static inline __attribute__((always_inline))

#define BATCH_MESSAGES 64U
#define BATCH_BYTES (128U << 10)

struct task {
    struct task_args args;
    struct plan plan;
    struct urds_endpoint *endpoint;
    struct urds_addr local;
    enum task_phase phase;
    int64_t now_ns;
    unsigned batch;    /* the messages in a batch, chosen to keep it within about BATCH_BYTES */
    bool broken;       /* the task cannot go on, and will exit */
    bool extended;     /* with -D, --async or a stock peer, messages take the path in extended.c */
    bool notified;     /* every send ends in a notice */
    uint8_t *outgoing; /* where extended.c builds a message */
    const uint8_t *stock_payload; /* with -v and a stock peer */
    /* How many requests each remote task may have been sent by now; only bursts limit this. */
    uint64_t request_limit;

    struct remote_table remotes;
    struct remote_queue ready;   /* there may be something to send to these */
    struct remote_queue blocked; /* sending to these gave -EAGAIN */
    struct remote_queue paced;   /* these wait for their turn under --rate */
    /* How many remotes task_greet_next has passed, and how many have drained. */
    size_t greeted, drained;
    /* How many remotes owe a hello: of those dialled, and of all. */
    size_t dialling, hellos_awaited;
    int64_t dialled_ns, requesting_ns; /* when the last dial began, and the first request */
    struct remote *probed;             /* the remote whose turn it is to be probed */
    bool probe_waits;                  /* the next turn has yet to begin */
    uint64_t probed_answers;           /* its answers when that turn began */

    int64_t time_sends_ns; /* when to time requests again */
    int64_t paced_from_ns; /* --rate lets a request leave every interval from here */
    /* The interval is 0 without --rate; the count is of the requests since paced_from_ns. */
    double interval_ns, paced_count;

    int64_t reset_by_ns;
    size_t links_down;
    uint64_t breaks_before_run;
    unsigned faults_described;
    /* The last failure of a link that is still down, if its type is set. */
    struct urds_event last_failure;
    struct urds_event last_break; /* the last break of a working link, other than by a reset */
    int64_t last_break_ns;
};

/* No other process writes this count, so it needs no atomic addition. */
static inline void task_count(struct task *task, enum count count, uint64_t amount)
{
    _Atomic uint64_t *value = &task->args.stats->counts[count];
    atomic_store_explicit(value, atomic_load_explicit(value, memory_order_relaxed) + amount,
                          memory_order_relaxed);
}

static inline bool task_is_requesting(const struct task *task)
{
    return task->phase == PHASE_BURN_IN || task->phase == PHASE_RUN;
}

/* A stock peer does not drain: when it stops, it leaves its requests and transfers unfinished. */
static inline bool task_stock_run_is_over(const struct task *task)
{
    return task->plan.stock && task->phase >= PHASE_DRAIN;
}

/* receive.c. Takes in up to a batch and sets now_ns. Returns how many messages came. */
unsigned task_receive(struct task *task, unsigned most);

/* extended.c. The send path of a task that has extended set. */
bool extended_prepare(struct task *task);
/* Returns 0, -errno, or -EINPROGRESS if a notice must come first. */
int extended_send(struct task *task, struct remote *remote, struct header header, unsigned flags);
void extended_read_notices(struct task *task);

/* burst.c */
/* Whether the task should send on without reading. */
bool burst_is_filling(const struct task *task);
/* Begins the next burst if it is due. Returns when to call again, or INT64_MAX. */
int64_t burst_advance(struct task *task);

/* send.c */
void task_send(struct task *task);
/* Puts every remote task in the ready queue. */
void task_mark_all_ready(struct task *task);
void task_start_pacing(struct task *task);
/* When --rate lets the next waiting request leave, or INT64_MAX. */
int64_t task_next_paced_ns(const struct task *task);

/* links.c */
void task_greet_next(struct task *task);
/* Call after a marker has been sent or received. */
void task_note_marker(struct task *task, struct remote *remote);
void task_note_hello(struct task *task, struct remote *remote);
/* A remote's hello has come, or is no longer awaited. */
void task_end_greeting(struct task *task, struct remote *remote);
void task_publish_linked(struct task *task);
/* Ends a run with a stock peer, which sends no markers. */
void task_stop_stock_run(struct task *task);
void task_read_events(struct task *task);
void task_serve_reset(struct task *task);
void task_check_stalls(struct task *task);

/* peers.c. The extra work of a task in a cluster, whose remote tasks belong to several peers. */
/* Drops the remote's peer. A task with no peers fails instead. */
void task_fail_remote(struct task *task, struct remote *remote, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Also the counts of packets, which cost a system call for each link. */
void peers_publish_final_figures(struct task *task);
void peers_note_hello(struct task *task, struct remote *remote);
/* Starts the figures afresh, as the task begins to send requests. */
void peers_begin_requests(struct task *task);
/* Call before the task enters the phase. */
void peers_run_checks(struct task *task, enum task_phase phase);
/* Records a probe's answer, and gives the next peer its turn. */
void peers_probe(struct task *task);

/* publish.c */
void task_publish_state(struct task *task, enum task_state state);
void task_send_update(struct task *task, const struct task_update *update);
/* Records a failure, unless the task has one already. The task goes on working, so that the run can
 * still drain. */
void task_fail(struct task *task, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Records that a library call has failed, and makes the task exit. */
void task_abort(struct task *task, const char *action);
/* Fails the task, and returns false. */
bool task_fail_no_memory(struct task *task);
/* Tells the parent what is wrong with a message. Only the first few faults are described. */
void task_describe_fault(struct task *task, const struct remote *remote, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
