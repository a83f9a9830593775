/* A task's links: bringing them up, following their outages and resets, and finding stalls. */
#include <inttypes.h>
#include <sys/param.h>

#include "common/base/number.h"
#include "stress/plan/when.h"
#include "stress/task/internal.h"

#define RESET_TIMEOUT_NS NS_PER_S
/* Over shared memory a large batch saves no system call, and it often makes the two ends take turns
 * rather than work at the same time. */
#define SHM_BATCH_MESSAGES 16U

/* A task dials one remote task at a time, and each task starts at a different place in the table,
 * because hundreds of dials at once would time out on a slow host. */
void task_greet_next(struct task *task)
{
    struct remote_table *remotes = &task->remotes;
    while (task->greeted < remotes->count) {
        struct remote *remote =
            &remotes->all[(task->args.index + task->greeted++) % remotes->count];
        if (remote->spec.dialled && remote->marker_received == MARKER_NONE) {
            task->dialling++;
            task->dialled_ns = remote->dialled_ns = task->now_ns;
            remote_queue_push(&task->ready, remote);
            if (!task->args.setup->dial_all_at_once)
                return;
        }
    }
    if (task->dialling || task->args.stats->dialled_all)
        return;
    task->args.stats->dialled_all = true;
    task_send_update(task, &(struct task_update){.kind = UPDATE_STATS});
}

static uint64_t library_breaks(struct task *task)
{
    uint64_t values[URDS_CONN_RESET + 1] = {0};
    urds_counters(task->endpoint, values, URDS_CONN_RESET + 1);
    return values[URDS_CONN_RESET];
}

void task_publish_linked(struct task *task)
{
    struct urds_link_info link = {.size = sizeof(link)};
    const struct remote *remote = task->remotes.all;
    while (remote->dropped && remote + 1 < task->remotes.all + task->remotes.count)
        remote++;
    if (urds_link(task->endpoint, &remote->spec.addr, &link) == 0)
        task->args.stats->path = link.path;
    if (link.path.transport == URDS_TRANSPORT_SHM && task->batch > SHM_BATCH_MESSAGES)
        task->batch = SHM_BATCH_MESSAGES;
    task->breaks_before_run = library_breaks(task);
    for (size_t i = 0; i < task->remotes.count; i++)
        task->remotes.all[i].breaks = 0;
    task_publish_state(task, TASK_LINKED);
}

void task_end_greeting(struct task *task, struct remote *remote)
{
    if (remote->dialled_ns) {
        task->dialling--;
        task_greet_next(task);
    }
    if (!--task->hellos_awaited)
        task_publish_linked(task);
}

void task_note_hello(struct task *task, struct remote *remote)
{
    task_count(task, COUNT_LINKS, 1);
    remote->marker_received = MARKER_HELLO;
    if (task->args.setup->peer_count)
        peers_note_hello(task, remote);
    task_end_greeting(task, remote);
}

void task_stop_stock_run(struct task *task)
{
    char peer[URDS_ADDR_TEXT], local[URDS_ADDR_TEXT];
    for (size_t i = 0; i < task->remotes.count; i++) {
        const struct remote *remote = &task->remotes.all[i];
        if (remote->spec.requested ? !remote->answers
                                   : remote->sequences.next == first_sequence(&task->plan))
            task_fail(task, "nothing moved between %s and %s in the whole run",
                      urds_addr_text(&task->local, local),
                      urds_addr_text(&remote->spec.addr, peer));
    }
    task->drained = task->remotes.count;
}

void task_note_marker(struct task *task, struct remote *remote)
{
    task->drained += remote_is_drained(remote);
    remote_queue_push(&task->ready, remote);
}

/* A disconnect by the peer says less than a failure that this host saw a moment before, so it does
 * not replace that. */
static void remember_break(struct task *task, const struct urds_event *event)
{
    bool recent = task->now_ns - task->last_break_ns < limits_outage_ns(&task->plan.limits);
    if (event->reason == URDS_REASON_DISCONNECTED && task->last_break.type && recent)
        return;
    task->last_break = *event;
    task->last_break_ns = task->now_ns;
}

/* A cluster's rounds use the same ports, so a task of the last round that is slow to close can
 * reach one of this round. If this round's task has really gone, its greeting times out. */
static bool is_goodbye_of_last_round(const struct task *task, const struct remote *remote,
                                     const struct urds_event *event)
{
    return task->args.setup->peer_count && event->reason == URDS_REASON_CLOSED &&
           remote->marker_received == MARKER_NONE;
}

static void note_link_down(struct task *task, struct remote *remote, const struct urds_event *event)
{
    char text[URDS_EVENT_TEXT], when[WHEN_TEXT], peer[URDS_ADDR_TEXT], advice[PLAN_ADVICE_TEXT];
    remote->breaks += event->was_up && event->reason != URDS_REASON_CLOSED;
    if (remote->dropped || is_goodbye_of_last_round(task, remote, event))
        return;
    task->last_failure = *event;
    task->links_down += !remote->down;
    remote->down = true;
    if (event->was_up && event->reason == URDS_REASON_RESET)
        task_count(task, COUNT_RESET_BREAKS, 1);
    else if (event->was_up)
        remember_break(task, event);
    if (event->reason == URDS_REASON_CLOSED && !remote_is_drained(remote))
        task_fail_remote(task, remote, "the peer's task at %s left in mid-run, at %s",
                         urds_addr_text(&event->peer, peer),
                         when_wall_text((int64_t)event->time_ns, when));
    else if (event->reason == URDS_REASON_RESOURCES && remote->marker_received == MARKER_NONE)
        task_fail(task, "%s%s", urds_event_text(event, text),
                  plan_paired_advice(&task->plan, advice));
}

static void note_event(struct task *task, struct remote *remote, const struct urds_event *event)
{
    char text[URDS_EVENT_TEXT], when[WHEN_TEXT];
    if (event->type == URDS_EVENT_LINK_DOWN) {
        note_link_down(task, remote, event);
    } else if (event->type == URDS_EVENT_LINK_UP) {
        task->links_down -= remote->down;
        remote->down = false;
        if (address_equal(&task->last_failure.peer, &event->peer))
            task->last_failure.type = 0;
    } else if (event->type == URDS_EVENT_UNDELIVERABLE && !remote_is_drained(remote) &&
               !task_stock_run_is_over(task)) {
        task_fail_remote(task, remote, "at %s: %s", when_wall_text((int64_t)event->time_ns, when),
                         urds_event_text(event, text));
    }
}

/* Uses the library's counter, which is right even if events were dropped. Breaks of the links to a
 * dropped peer are left out, since that peer has failed anyway. */
static uint64_t breaks_in_run(struct task *task)
{
    uint64_t breaks = library_breaks(task) - task->breaks_before_run;
    for (size_t i = 0; i < task->remotes.count; i++)
        if (task->remotes.all[i].dropped)
            breaks -= MIN(breaks, task->remotes.all[i].breaks);
    return breaks;
}

void task_read_events(struct task *task)
{
    struct task_update update = {.kind = UPDATE_EVENT, .event.size = sizeof(update.event)};
    while (urds_next_event(task->endpoint, &update.event) == 0) {
        struct remote *remote = remote_find(&task->remotes, &update.event.peer);
        if (remote)
            note_event(task, remote, &update.event);
        if ((remote && !remote->dropped) || update.event.type == URDS_EVENT_OVERFLOW)
            task_send_update(task, &update);
    }

    if (task->args.stats->state >= TASK_LINKED)
        task->args.stats->counts[COUNT_BREAKS] = breaks_in_run(task);
}

/* A reset waits a little for the links to recover from the previous one, so that each reset breaks
 * working links. */
void task_serve_reset(struct task *task)
{
    uint64_t ordered = atomic_load_explicit(&task->args.commands->resets, memory_order_relaxed);
    if (ordered == task->args.stats->resets)
        return;
    if (!task->reset_by_ns)
        task->reset_by_ns = task->now_ns + RESET_TIMEOUT_NS;
    if (task->links_down && task->now_ns < task->reset_by_ns)
        return;
    int links = urds_reset(task->endpoint, NULL);
    if (links > 0)
        task_count(task, COUNT_RESETS, (uint64_t)links);
    task->args.stats->cannot_reset = links < 0;
    task->reset_by_ns = 0;
    task->args.stats->resets = ordered;
    task_send_update(task, &(struct task_update){.kind = UPDATE_STATS});
}

static bool concerns(const struct urds_event *event, const struct remote *remote)
{
    return event->type && address_same_host(&event->peer, &remote->spec.addr);
}

/* NULL if no event explains it. The break that began the stall says more than the redials, or than
 * a link that came back only to fail again. */
static const struct urds_event *cause_of_stall(const struct task *task, const struct remote *remote)
{
    if (concerns(&task->last_break, remote) && task->last_break_ns >= remote->waiting_since_ns)
        return &task->last_break;
    return remote->down && concerns(&task->last_failure, remote) ? &task->last_failure : NULL;
}

static void fail_stalled(struct task *task, struct remote *remote)
{
    char peer[URDS_ADDR_TEXT], since[WHEN_TEXT], limit[NUMBER_TEXT], text[URDS_EVENT_TEXT];
    const struct urds_event *event = cause_of_stall(task, remote);
    const char *cause = remote->down
                            ? "its link is down"
                            : "its link is up, so the path is down, the task is stopped or "
                              "too slow, or a message was lost";
    if (event)
        cause = urds_event_text(event, text);
    /* The store to failed, which follows, publishes the code along with the text. */
    if (event && event_is_local_break(event) && !task->args.setup->peer_count &&
        !task->args.stats->failed)
        task->args.stats->failure_code = REASON_LOCAL_BREAK;
    task_fail_remote(task, remote, "no answer from %s since %s, which is past --max-outage %s: %s",
                     urds_addr_text(&remote->spec.addr, peer),
                     when_text(remote->waiting_since_ns, since),
                     number_duration_text(limits_outage_ns(&task->plan.limits), limit), cause);
}

/* While requests are being sent, only acks count as progress, because a peer may keep sending and
 * yet never answer. */
void task_check_stalls(struct task *task)
{
    int64_t limit_ns = limits_outage_ns(&task->plan.limits);
    for (size_t i = 0; i < task->remotes.count && !task_stock_run_is_over(task); i++) {
        struct remote *remote = &task->remotes.all[i];
        bool ending = remote->marker_sent >= MARKER_LAST_REQUEST || task->phase >= PHASE_DRAIN;
        bool waiting = ending ? !remote_is_drained(remote) : remote->open > 0;
        uint64_t progress =
            ending ? remote->sequences.next + remote->marker_received : remote->answers;
        /* The measure of progress changes when the run begins to drain, and that change is not
         * itself progress. */
        bool moved = progress != remote->last_progress && ending == remote->was_ending;
        remote->was_ending = ending;
        if (!waiting || moved || !remote->waiting_since_ns)
            remote->waiting_since_ns = task->now_ns;
        else if (task->now_ns - remote->waiting_since_ns > limit_ns)
            fail_stalled(task, remote);
        remote->last_progress = progress;
    }
}
