#include "ping/group.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "common/cli/signals.h"
#include "common/measure/echo.h"
#include "ping/datagram.h"
#include "ping/diagnosis.h"
#include "ping/follow_up.h"
#include "ping/setup.h"

#define STAGGER_NS NS_PER_MS
/* A reply still counts, as a late one, until this many further pings have been sent to its host.
 * In a large group each target remembers fewer, to keep to the total. */
#define MAX_HISTORY 8192U
#define MIN_HISTORY 256U
#define TOTAL_HISTORY (1U << 20)

struct group_state {
    const struct ping_group *group;
    struct datagram_endpoint *datagrams; /* with --datagram, in place of the endpoint */
    struct datagram_source source;
    /* A lone destination is followed up at its first timeout, in a thread beside the run, so that
     * a run with no end still names a small MTU within seconds. The flags publish no other data,
     * and pthread_join makes the result visible. */
    pthread_t thread;
    bool has_thread;
    atomic_bool is_cancelled, run_has_ended;
    struct follow_up_result early_result;
};

static void *follow_up_early(void *context)
{
    struct group_state *state = context;
    struct ping_options options = *state->group->options;
    options.attr.receive_frames = SHARED_RECEIVE_FRAMES;
    follow_up_run(state->group->targets, 1, &options, &state->is_cancelled, &state->early_result);
    if (state->early_result.outcome == FOLLOW_UP_DROPS_LARGE && !state->run_has_ended)
        diagnosis_warn_of_mtu(state->group->targets[0], &state->early_result);
    return NULL;
}

static void on_reply(void *context, struct probe_target *target, const struct probe_reply *reply)
{
    struct group_state *state = context;
    target_record_reply((struct ping_target *)target, reply);
    changes_note_reply(state->group->changes, (struct ping_target *)target, reply);
    if (state->has_thread)
        state->is_cancelled = true;
    if (state->group->report)
        ping_report_reply(state->group->report, reply, target->end_ns);
}

static void on_timeout(void *context, struct probe_target *target, uint64_t sequence)
{
    struct group_state *state = context;
    const struct ping_group *group = state->group;
    changes_note_missed(group->changes, (struct ping_target *)target, sequence);
    if (!group->report)
        return;
    ping_report_timeout(group->report, sequence);
    /* A kernel has one connection for each pair of addresses, so it allows no second link. */
    if (!state->datagrams && !state->has_thread && !state->run_has_ended && group->options->size &&
        target->link.was_ever_up && !target->tracker.newest_answered &&
        !group->targets[0]->peer_is_kernel)
        state->has_thread = pthread_create(&state->thread, NULL, follow_up_early, state) == 0;
}

static void on_send_failed(void *context, struct probe_target *target, uint64_t sequence, int error)
{
    const struct group_state *state = context;
    changes_note_missed(state->group->changes, (struct ping_target *)target, sequence);
    if (state->group->report)
        ping_report_send_error(state->group->report, sequence, -error);
}

static void on_event(void *context, struct probe_target *target, const struct urds_event *event)
{
    const struct group_state *state = context;
    if (state->group->report)
        ping_report_event(state->group->report, event,
                          event->type == URDS_EVENT_LINK_UP && !target->link.was_ever_up);
}

static struct probe_settings settings_for(const struct ping_group *group)
{
    const struct ping_options *options = group->options;
    bool peer_is_kernel = group->targets[0]->peer_is_kernel;
    bool timed = options->details && !peer_is_kernel;
    struct probe_settings settings = {
        .format = {.size = MAX(options->size, timed ? (uint32_t)sizeof(struct echo_stamp) : 0),
                   .timed = timed,
                   .replies_are_empty = peer_is_kernel},
        .count = options->count,
        .window = options->window,
        .history = MAX_HISTORY,
        .interval_ns = options->interval_ns,
        .timeout_ns = options->timeout_ns,
        .stagger_ns = STAGGER_NS,
    };
    while (settings.history > MIN_HISTORY && settings.history * group->count > TOTAL_HISTORY)
        settings.history /= 2;
    /* Every target gets its first ping in the first half of the run. */
    if (options->duration_ns)
        settings.stagger_ns = MIN(STAGGER_NS, options->duration_ns / 2 / (int64_t)group->count);
    return settings;
}

static bool must_stop(const struct ping_group *group)
{
    return signals_stop_requested() || (group->report && group->report->error) ||
           (group->changes && group->changes->output_failed);
}

/* Runs until the count, the duration (0 means none), a signal or a failed write ends it. */
static int run_prober(struct prober *prober, struct group_state *state)
{
    int64_t duration_ns = state->group->options->duration_ns;
    int64_t now_ns = prober->targets[0]->start_ns;
    int64_t stop_ns = duration_ns ? now_ns + duration_ns : INT64_MAX;
    int result = 0;
    while (result == 0 && prober_is_busy(prober) && now_ns < stop_ns && !must_stop(state->group)) {
        result = prober_step(prober, MIN(stop_ns, now_ns + SIGNAL_CHECK_NS));
        now_ns = clock_now_ns();
    }
    state->run_has_ended = true;
    int finished = prober_finish(prober);
    return result ?: finished;
}

/* probes has room for a pointer to each target. */
static void ping_targets(struct group_state *state, struct urds_endpoint *endpoint,
                         struct probe_target **probes)
{
    const struct ping_group *group = state->group;
    size_t count = 0;
    for (size_t i = 0; i < group->count; i++)
        if (state->datagrams
                ? datagram_setup_path(group->targets[i], group->options, &state->source)
                : setup_path(group->targets[i], group->options, endpoint))
            probes[count++] = &group->targets[i]->probe;
        else
            changes_note_untested(group->changes, group->targets[i]);
    if (!count)
        return;
    if (group->report)
        ping_report_start(group->report, group->targets[0]);

    struct prober prober;
    const struct probe_settings settings = settings_for(group);
    const struct probe_observer observer = {on_reply, on_timeout, on_send_failed, on_event, state};
    int opened =
        state->datagrams
            ? prober_open_datagram(&prober, state->datagrams, &settings, probes, count, &observer)
            : prober_open(&prober, endpoint, &settings, probes, count, &observer);
    int result = opened ?: run_prober(&prober, state);
    prober_close(&prober);
    for (size_t i = 0; result < 0 && i < count; i++)
        target_fail((struct ping_target *)probes[i], "cannot wait for replies: %s",
                    opened ? strerror(-opened) : urds_last_error());
    /* The summary of a lone destination covers the whole run, with any idle time at its end. */
    if (group->report)
        probes[0]->end_ns = clock_now_ns();
}

static bool needs_follow_up(const struct ping_target *target, const struct ping_options *options)
{
    const struct probe_target *probe = &target->probe;
    if (target->follow_up.outcome || !probe->link.was_ever_up || !target_unanswered(target) ||
        probe->tracker.counts.corrupt)
        return false;
    if (probe->tracker.counts.received)
        return options->has_table && (options->size || !diagnosis_is_long_silent(target, options));
    /* The verdict is clear already, so a better diagnosis is not worth overrunning -w for. */
    bool out_of_time =
        options->duration_ns && probe->end_ns - probe->start_ns >= options->duration_ns;
    return options->size && (!out_of_time || options->details);
}

static void finish_early_follow_up(struct group_state *state)
{
    struct ping_target *target = state->group->targets[0];
    if (!needs_follow_up(target, state->group->options))
        state->is_cancelled = true;
    pthread_join(state->thread, NULL);
    if (!target->probe.tracker.newest_answered)
        target->follow_up = state->early_result;
}

static void follow_up(const struct ping_group *group)
{
    struct ping_target **chosen = calloc(group->count, sizeof(struct ping_target *));
    struct follow_up_result *results = calloc(group->count, sizeof(*results));
    size_t count = 0;
    for (size_t i = 0; chosen && results && i < group->count; i++)
        if (needs_follow_up(group->targets[i], group->options))
            chosen[count++] = group->targets[i];
    if (count)
        follow_up_run(chosen, count, group->options, NULL, results);
    for (size_t i = 0; i < count; i++)
        chosen[i]->follow_up = results[i];
    free(results);
    free(chosen);
}

static void diagnose_all(const struct ping_group *group)
{
    for (size_t i = 0; i < group->count; i++)
        if (group->targets[i]->has_path)
            diagnose_pings(group->targets[i], group->options);
}

/* The responder's count at the end takes the place of a follow-up. */
static void probe_with_datagrams(const struct ping_group *group, struct probe_target **probes)
{
    struct group_state state = {.group = group,
                                .datagrams = datagram_setup_endpoint(group->targets, group->count)};
    datagram_source_read(&state.source, &group->targets[0]->source);
    if (state.datagrams)
        ping_targets(&state, NULL, probes);
    datagram_close(state.datagrams);
    diagnose_all(group);
}

void ping_group_run(const struct ping_group *group)
{
    struct urds_endpoint *endpoint;
    struct probe_target **probes = calloc(group->count, sizeof(struct probe_target *));
    if (probes && group->options->datagram) {
        probe_with_datagrams(group, probes);
        free(probes);
        return;
    }
    int result = probes ? setup_endpoint(&endpoint, group->targets[0], group->options) : -ENOMEM;
    if (result < 0) {
        for (size_t i = 0; i < group->count; i++) {
            setup_endpoint_failed(group->targets[i], group->options, result);
            changes_note_untested(group->changes, group->targets[i]);
        }
        free(probes);
        return;
    }
    struct group_state state = {.group = group};
    ping_targets(&state, endpoint, probes);
    urds_close(endpoint);
    free(probes);
    if (state.has_thread)
        finish_early_follow_up(&state);
    follow_up(group);
    diagnose_all(group);
}
