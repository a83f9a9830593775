/* A task whose remotes belong to several hosts keeps figures for each, and outlives any of them. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/clock.h"
#include "stress/task/internal.h"

#define NEXT_DIAL_NS NS_PER_S /* how long one unanswered dial holds up the next */
#define LEAST_GREETING_NS (10 * NS_PER_S)

static size_t peer_of(const struct task *task, const struct remote *remote)
{
    return (size_t)(remote - task->remotes.all) / plan_fan_out(&task->plan);
}

/* Its markers count as exchanged, so nothing else in the task waits for it. */
static void drop(struct task *task, struct remote *remote)
{
    if (remote->dropped)
        return;
    bool hellos_awaited = remote->marker_received == MARKER_NONE;
    task->drained += !remote_is_drained(remote);
    task->links_down -= remote->down;
    remote->dropped = true;
    remote->down = false;
    remote->marker_sent = remote->marker_received = MARKER_LAST_ACK;
    remote->owed = remote->owed_begun = 0;
    urds_cancel(task->endpoint, &remote->spec.addr);
    if (hellos_awaited)
        task_end_greeting(task, remote);
}

static void drop_peer(struct task *task, size_t peer)
{
    for (size_t i = 0; i < plan_fan_out(&task->plan); i++)
        drop(task, &task->remotes.all[peer * plan_fan_out(&task->plan) + i]);
}

void task_fail_remote(struct task *task, struct remote *remote, const char *format, ...)
{
    char text[VERDICT_REASON_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    if (!task->args.setup->peer_count) {
        task_fail(task, "%s", text);
    } else if (!remote->dropped) {
        struct peer_stats *stats = &task->args.peers[peer_of(task, remote)];
        snprintf(stats->failure, sizeof(stats->failure), "%.*s", PEER_FAILURE_TEXT - 1, text);
        stats->waiting_since_ns =
            remote->marker_received == MARKER_NONE ? remote->dialled_ns : remote->waiting_since_ns;
        stats->failed = true;
        drop_peer(task, peer_of(task, remote));
        task_send_update(task, &(struct task_update){.kind = UPDATE_STATS});
    }
}

/* Only the side that dials keeps time. By the next phase, every dial that can succeed has. */
static void check_greeting(struct task *task, struct remote *remote, enum task_phase phase)
{
    char peer[URDS_ADDR_TEXT], text[URDS_EVENT_TEXT];
    int64_t limit_ns = task->args.setup->link_timeout_ns
                           ?: MAX(limits_outage_ns(&task->plan.limits), LEAST_GREETING_NS);
    bool late = remote->dialled_ns && task->now_ns - remote->dialled_ns > limit_ns;
    if (remote->marker_received != MARKER_NONE || (phase <= PHASE_GREET && !late))
        return;
    const struct urds_event *failure = &task->last_failure;
    const char *cause = remote->dialled_ns ? "the connection request timed out"
                                           : "no connection request came from it";
    if (failure->type && address_same_host(&failure->peer, &remote->spec.addr))
        cause = urds_event_text(failure, text);
    task_fail_remote(task, remote, "no link to %s came up: %s",
                     urds_addr_text(&remote->spec.addr, peer), cause);
}

static struct remote *first_remote(const struct task *task, size_t peer)
{
    return &task->remotes.all[peer * plan_fan_out(&task->plan)];
}

void peers_note_hello(struct task *task, struct remote *remote)
{
    struct peer_stats *stats = &task->args.peers[peer_of(task, remote)];
    const struct remote *first = first_remote(task, peer_of(task, remote));
    bool linked = true;
    if (remote->dialled_ns)
        stats->link_ns = MAX(stats->link_ns, clock_now_ns() - remote->dialled_ns);
    for (const struct remote *each = first; each < first + plan_fan_out(&task->plan); each++)
        linked &= each->marker_received != MARKER_NONE;
    stats->linked = linked;
}

void peers_begin_requests(struct task *task)
{
    task->args.stats->paused = false;
    for (size_t peer = 0; peer < task->args.setup->peer_count; peer++) {
        struct peer_stats *stats = &task->args.peers[peer];
        struct remote *first = first_remote(task, peer);
        stats->earlier_answers = 0;
        for (struct remote *remote = first; remote < first + plan_fan_out(&task->plan); remote++) {
            stats->earlier_answers += remote->answers;
            remote->fastest_ns = 0;
        }
        stats->answers_per_s = 0;
        stats->answers = 0;
        stats->fastest_ns = stats->longest_wait_ns = 0;
        /* A probe that was answered during a pause has no time of arrival. */
        if (task->probed) {
            memset(task->args.probe_rtt[peer], 0, sizeof(task->args.probe_rtt[peer]));
            task->probed->may_request = false;
            task->probe_waits = true;
        }
    }
}

static void publish_waits(const struct task *task, size_t peer)
{
    struct peer_stats *stats = &task->args.peers[peer];
    const struct remote *first = first_remote(task, peer);
    int64_t since_ns = task->now_ns;
    for (const struct remote *remote = first; remote < first + plan_fan_out(&task->plan);
         remote++) {
        if (remote->open && remote->waiting_since_ns && remote->answers == remote->last_progress)
            since_ns = MIN(since_ns, remote->waiting_since_ns);
        if (remote->fastest_ns && (!stats->fastest_ns || remote->fastest_ns < stats->fastest_ns))
            stats->fastest_ns = remote->fastest_ns;
    }
    stats->waiting_since_ns = since_ns < task->now_ns ? since_ns : 0;
    stats->longest_wait_ns = MAX(stats->longest_wait_ns, task->now_ns - since_ns);
}

static void publish_figures(struct task *task, size_t peer)
{
    struct peer_stats *stats = &task->args.peers[peer];
    const struct remote *first = first_remote(task, peer);
    uint64_t answers = 0, breaks = 0;
    for (const struct remote *remote = first; remote < first + plan_fan_out(&task->plan);
         remote++) {
        answers += remote->answers;
        breaks += remote->breaks;
    }
    if (!task->hellos_awaited)
        stats->breaks = breaks;
    if (first->dropped)
        return;
    publish_waits(task, peer);
    answers -= stats->earlier_answers;
    /* A load that was stopped at once has its first answers only as it drains. */
    bool measuring = task_is_requesting(task) || !(stats->answers_per_s > 0);
    if (!measuring || !answers || task->now_ns <= task->requesting_ns)
        return;
    stats->answers = answers;
    stats->answers_per_s =
        (double)answers * NS_PER_S / (double)(task->now_ns - task->requesting_ns);
}

static void publish_all_figures(struct task *task)
{
    for (size_t peer = 0; peer < task->args.setup->peer_count; peer++)
        publish_figures(task, peer);
}

/* A packet that the peer got twice was not lost: its host, or this one, was only slow. */
static void publish_packets(struct task *task, size_t peer)
{
    const struct remote *first = first_remote(task, peer);
    uint64_t packets = 0, lost = 0;
    for (const struct remote *remote = first; remote < first + plan_fan_out(&task->plan);
         remote++) {
        struct urds_link_info link = {.size = sizeof(link)};
        if (urds_link(task->endpoint, &remote->spec.addr, &link) < 0)
            continue;
        packets += link.packets_sent;
        lost += link.packets_resent - MIN(link.packets_resent, link.packets_duplicated);
    }
    task->args.peers[peer].packets = packets;
    task->args.peers[peer].lost_packets = lost;
}

void peers_publish_final_figures(struct task *task)
{
    publish_all_figures(task);
    for (size_t peer = 0; !task->args.setup->probing && peer < task->args.setup->peer_count; peer++)
        publish_packets(task, peer);
}

static void probe_next_peer(struct task *task)
{
    struct remote *all = task->remotes.all;
    size_t count = task->remotes.count, last = task->probed ? (size_t)(task->probed - all) : 0;
    for (size_t i = 0; !task->probed && i < count; i++)
        all[i].may_request = false;
    all[last].may_request = false;
    task->probed = &all[last];
    for (size_t i = 1; i <= count && !task->probed->may_request; i++) {
        task->probed = &all[(last + i) % count];
        task->probed->may_request =
            task->probed->spec.requested && task->probed->marker_received == MARKER_HELLO;
    }
    task->probed_answers = task->probed->answers;
    task->probe_waits = false;
    if (task->probed->may_request)
        remote_queue_push(&task->ready, task->probed);
}

static void check_pause(struct task *task)
{
    for (size_t i = 0; i < task->remotes.count; i++)
        if (task->remotes.all[i].open && !task->remotes.all[i].dropped)
            return;
    peers_publish_final_figures(task);
    task->args.stats->paused = true;
    task_send_update(task, &(struct task_update){.kind = UPDATE_STATS});
}

void peers_run_checks(struct task *task, enum task_phase phase)
{
    for (size_t peer = 0; peer < task->args.setup->peer_count; peer++) {
        struct peer_stats *stats = &task->args.peers[peer];
        if (!stats->abandoned || stats->released)
            continue;
        drop_peer(task, peer);
        task_read_events(task);
        stats->released = true;
    }
    publish_all_figures(task);
    for (size_t i = 0; task->hellos_awaited && i < task->remotes.count; i++)
        check_greeting(task, &task->remotes.all[i], phase);
    if (task->probe_waits && task_is_requesting(task) && task->args.commands->pace != PROBE_NOT_NOW)
        probe_next_peer(task);
    if (phase == PHASE_PAUSE && task->phase == PHASE_PAUSE && !task->args.stats->paused)
        check_pause(task);
    if (task->dialling && task->now_ns - task->dialled_ns > NEXT_DIAL_NS)
        task_greet_next(task);
}

void peers_probe(struct task *task)
{
    struct remote *remote = task->probed;
    if (!task_is_requesting(task) || task->probe_waits)
        return;
    if (remote && remote->answers != task->probed_answers) {
        size_t peer = peer_of(task, remote);
        enum probe_window window =
            atomic_load_explicit(&task->args.commands->window, memory_order_relaxed);
        struct histogram *rtt = &task->args.probe_rtt[peer][window];
        histogram_add(rtt, (uint64_t)(task->now_ns - remote->sent_ns[0]));
        atomic_fetch_add_explicit(&task->args.peers[peer].probes[window], 1, memory_order_relaxed);
        if (atomic_load_explicit(&task->args.commands->pace, memory_order_relaxed)) {
            remote->may_request = false;
            task->probe_waits = true;
            return;
        }
    } else if (remote && !(remote->may_request && remote->dropped)) {
        return;
    }
    probe_next_peer(task);
}
