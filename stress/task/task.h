/* A task is a process with one endpoint. It answers the requests of a table of remote tasks, and
 * sends its own requests to some of them. It reads its parent's commands from shared memory, and
 * publishes its figures there. It knows nothing of sides or of the control connection. */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <urds.h>

#include "common/base/histogram.h"
#include "stress/plan/cpus.h"
#include "stress/plan/plan.h"
#include "stress/plan/totals.h"

#define TASK_WAKE_SIGNAL SIGUSR1   /* the commands have changed */
#define TASK_ORPHAN_SIGNAL SIGUSR2 /* the parent has died */
#define TASK_CACHE_LINE 128
#define PEER_FAILURE_TEXT 640

enum task_phase {
    PHASE_BIND,    /* open the endpoint, and answer whoever comes */
    PHASE_GREET,   /* bring the links up */
    PHASE_BURN_IN, /* send requests, but leave their round trips out of the result */
    PHASE_RUN,     /* send requests */
    PHASE_PAUSE,   /* send none for now, but keep the links up */
    PHASE_DRAIN,   /* send no more, and account for every message */
    PHASE_CLOSE,
};

/* Which of a peer's histograms a probe's round trips go to. */
enum probe_window {
    WINDOW_QUIET,
    WINDOW_LOADED,
    WINDOWS
};

/* How soon a probing task sends the next probe. */
enum probe_pace {
    PROBE_AT_ONCE,
    PROBE_SPARSELY, /* at its next periodic check, which is enough to watch a link */
    PROBE_NOT_NOW,
};

/* Only the parent writes these. No command publishes any other data, so relaxed loads are
 * enough. */
struct task_commands {
    _Atomic enum task_phase phase;
    _Atomic int64_t alive_ns;
    _Atomic unsigned dial_limit; /* tasks with a lower index may dial */
    _Atomic uint64_t resets;
    _Atomic bool interrupted;
    _Atomic enum probe_window window;
    _Atomic enum probe_pace pace;
};

enum task_state {
    TASK_STARTING,
    TASK_BOUND,
    TASK_LINKED,
    TASK_DRAINED,
};

/* Only one task writes these. Its sequentially consistent store to state publishes the path (from
 * TASK_LINKED) and the final figures (at TASK_DRAINED). Its store to failed publishes the failure
 * and its code. */
struct task_stats {
    _Alignas(TASK_CACHE_LINE) _Atomic uint64_t counts[COUNTS];
    _Atomic enum task_state state;
    _Atomic bool failed;
    _Atomic bool dialled_all;
    _Atomic bool paused; /* in PHASE_PAUSE, with no request open; it publishes the figures */
    _Atomic bool cannot_reset;
    _Atomic int64_t alive_ns;
    _Atomic uint64_t resets; /* how many of the requested resets are done */
    _Atomic uint64_t bursts; /* how many bursts have been answered in full */
    /* Of a cluster's load: the most time that its waits so far can have spent spinning. */
    _Atomic int64_t spun_ns;
    struct urds_path path;
    enum reason_code failure_code;
    char failure[VERDICT_REASON_TEXT];
    struct histogram rtt;
};

/* What one task knows about one peer, which is another host of a cluster with all its tasks. The
 * parent writes only abandoned. A sequentially consistent store to failed publishes the failure. */
struct peer_stats {
    _Atomic bool abandoned, failed;
    /* The task has seen abandoned, and has taken this peer's breaks out of its counts. */
    _Atomic bool released;
    _Atomic bool linked;
    _Atomic int64_t link_ns; /* how long the slowest of this task's dials took */
    /* These count from when the task last began to send requests. */
    _Atomic double answers_per_s;
    _Atomic uint64_t answers;
    _Atomic int64_t fastest_ns;       /* with --rate: the shortest round trip of a request, or 0 */
    _Atomic int64_t longest_wait_ns;  /* without an answer */
    _Atomic int64_t waiting_since_ns; /* of the wait that is going on or that failed it, or 0 */
    uint64_t earlier_answers;         /* for the task's own use */
    /* Since the links came up, as of the last pause or drain; 0 if the transport does not count. */
    _Atomic uint64_t packets, lost_packets;
    _Atomic uint64_t breaks;
    _Atomic uint64_t probes[WINDOWS];
    char failure[PEER_FAILURE_TEXT];
};

/* A task writes these to a pipe, to wake its parent and give it something to show. An update is
 * dropped if the pipe is full, so the verdict depends only on the figures in shared memory. */
struct task_update {
    enum {
        UPDATE_STATS, /* the state has changed, the task has failed, or a reset is done */
        UPDATE_EVENT,
        UPDATE_FAULT,
    } kind;
    union {
        struct urds_event event;
        char text[sizeof(struct urds_event)];
    };
};

struct remote_spec {
    struct urds_addr addr;
    bool requested; /* this task sends it requests */
    bool served;    /* it sends this task requests */
    bool dialled;   /* this task sends the first hello; if both did, their two dials would race */
};

/* What all tasks of a pool have in common. */
struct task_setup {
    const struct plan *plan;
    struct urds_attr endpoint; /* task i binds to this port + i */
    const struct cpus *cpus;
    /* Without --cpus, the tasks keep to the CPUs near this RDMA device. It may be NULL. */
    const char *near_device;
    const struct remote_spec
        *remotes; /* those of task 0; with --paired, task i adds i to the ports */
    size_t remote_count;
    /* If not 0, the remotes are the tasks of this many peers, in order. A peer that fails is then
     * dropped, and the task goes on with the others. */
    size_t peer_count;
    /* The pool is one task, which sends one request at a time, to each peer in turn. */
    bool probing;
    bool dial_all_at_once;
    int64_t link_timeout_ns; /* 0 gives --max-outage, and at least 10 s */
    uint64_t outlier_us;
    bool cancel_sent_to, quiet;
};

struct task_args {
    const struct task_setup *setup;
    unsigned index;
    const struct task_commands *commands;
    struct task_stats *stats;
    const struct task_stats *all_stats; /* of all the pool's tasks */
    struct peer_stats *peers;
    struct histogram (*probe_rtt)[WINDOWS]; /* by peer; TASK_DRAINED publishes them */
    int update_fd;
};

/* Whether a working link broke for a cause that this host saw, rather than by the peer hanging up.
 */
static inline bool event_is_local_break(const struct urds_event *event)
{
    return event->type == URDS_EVENT_LINK_DOWN && event->was_up &&
           (event->reason == URDS_REASON_TRANSFER || event->reason == URDS_REASON_PORT_DOWN ||
            event->reason == URDS_REASON_DEVICE_GONE);
}

/* How long a task or its parent may give no sign of life before the other gives up on it. */
int64_t task_silence_limit_ns(const struct plan *plan, enum task_phase phase);
/* The main function of a task process. Returns its exit status. */
int task_main(const struct task_args *args);
