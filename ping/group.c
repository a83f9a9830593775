#include "ping/group.h"

#include <errno.h>
#include <string.h>

#include "common/cli/signals.h"
#include "common/measure/echo.h"
#include "ping/diagnosis.h"
#include "ping/setup.h"

/* A signal ends the wait of only one thread, so each group checks for it this often. */
#define SIGNAL_CHECK_NS (100 * NS_PER_MS)
#define STAGGER_NS NS_PER_MS
#define EMPTY_PING_TIMEOUT_NS (2 * NS_PER_S)
/* A reply still counts, as a late one, until this many further pings have been sent to its host.
 * In a large group each target remembers fewer, to keep to the total. */
#define MAX_HISTORY 8192U
#define MIN_HISTORY 256U
#define TOTAL_HISTORY (1U << 20)

static void on_reply(void *report, struct probe_target *target, const struct probe_reply *reply)
{
    target_record_reply((struct ping_target *)target, reply);
    if (report)
        ping_report_reply(report, reply, target->end_ns);
}

static void on_timeout(void *report, struct probe_target *target, uint64_t sequence)
{
    (void)target;
    if (report)
        ping_report_timeout(report, sequence);
}

static void on_send_failed(void *report, struct probe_target *target, uint64_t sequence, int error)
{
    (void)target;
    if (report)
        ping_report_send_error(report, sequence, -error);
}

static void on_event(void *report, struct probe_target *target, const struct urds_event *event)
{
    if (report)
        ping_report_event(report, event,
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

static bool must_stop(const struct ping_report *report)
{
    return signals_stop_requested() || (report && report->error);
}

/* Runs until the count, the duration (0 means none), a signal or a failed write ends it. */
static int run_prober(struct prober *prober, int64_t duration_ns, const struct ping_report *report)
{
    int64_t now_ns = prober->targets[0]->start_ns;
    int64_t stop_ns = duration_ns ? now_ns + duration_ns : INT64_MAX;
    int result = 0;
    while (result == 0 && prober_is_busy(prober) && now_ns < stop_ns && !must_stop(report)) {
        result = prober_step(prober, MIN(stop_ns, now_ns + SIGNAL_CHECK_NS));
        now_ns = clock_now_ns();
    }
    int finished = prober_finish(prober);
    return result ?: finished;
}

/* probes has room for a pointer to each target. */
static void ping_targets(const struct ping_group *group, struct urds_endpoint *endpoint,
                         struct probe_target **probes)
{
    size_t count = 0;
    for (size_t i = 0; i < group->count; i++)
        if (setup_path(group->targets[i], group->options, endpoint))
            probes[count++] = &group->targets[i]->probe;
    if (!count)
        return;
    if (group->report)
        ping_report_start(group->report, group->targets[0]);

    struct prober prober;
    const struct probe_settings settings = settings_for(group);
    const struct probe_observer observer = {on_reply, on_timeout, on_send_failed, on_event,
                                            group->report};
    int opened = prober_open(&prober, endpoint, &settings, probes, count, &observer);
    int result = opened ?: run_prober(&prober, group->options->duration_ns, group->report);
    prober_close(&prober);
    for (size_t i = 0; result < 0 && i < count; i++)
        target_fail((struct ping_target *)probes[i], "cannot wait for replies: %s",
                    opened ? strerror(-opened) : urds_last_error());
    /* The summary of a lone destination covers the whole run, with any idle time at its end. */
    if (group->report)
        probes[0]->end_ns = clock_now_ns();
}

static bool size_may_be_the_fault(const struct ping_target *target,
                                  const struct ping_options *options)
{
    const struct probe_target *probe = &target->probe;
    bool out_of_time =
        options->duration_ns && probe->end_ns - probe->start_ns >= options->duration_ns;
    return options->size && probe->link.was_ever_up && !probe->tracker.counts.received &&
           !probe->tracker.counts.corrupt && (!out_of_time || options->details);
}

/* This takes a new endpoint, because on the old links an empty ping would wait behind the large
 * ones that cannot pass. */
static void ping_once_empty(const struct ping_group *group, struct probe_target **probes,
                            size_t count)
{
    const struct probe_settings settings = {
        .format.replies_are_empty = group->targets[0]->peer_is_kernel,
        .count = 1,
        .window = 1,
        .history = 1,
        .timeout_ns = EMPTY_PING_TIMEOUT_NS + (int64_t)count * STAGGER_NS,
    };
    struct urds_endpoint *endpoint;
    struct prober prober;
    if (setup_endpoint(&endpoint, group->targets[0], group->options) < 0)
        return;
    if (prober_open(&prober, endpoint, &settings, probes, count, &(struct probe_observer){0}) == 0)
        run_prober(&prober, 0, NULL);
    prober_close(&prober);
    urds_close(endpoint);
}

/* A target that answers an empty ping, and answered no larger one, has a fault with its MTU. */
static void retry_with_empty_pings(const struct ping_group *group, struct probe_target **probes)
{
    struct probe_target *retries = calloc(group->count, sizeof(*retries));
    size_t count = 0;
    for (size_t i = 0; retries && i < group->count; i++) {
        retries[i].address = group->targets[i]->probe.address;
        if (size_may_be_the_fault(group->targets[i], group->options))
            probes[count++] = &retries[i];
    }
    if (count)
        ping_once_empty(group, probes, count);
    for (size_t i = 0; count && i < group->count; i++)
        group->targets[i]->answers_empty = retries[i].tracker.counts.received > 0;
    free(retries);
}

void ping_group_run(const struct ping_group *group)
{
    struct urds_endpoint *endpoint;
    struct probe_target **probes = calloc(group->count, sizeof(struct probe_target *));
    int result = probes ? setup_endpoint(&endpoint, group->targets[0], group->options) : -ENOMEM;
    if (result < 0) {
        for (size_t i = 0; i < group->count; i++)
            setup_endpoint_failed(group->targets[i], group->options, result);
        free(probes);
        return;
    }
    ping_targets(group, endpoint, probes);
    urds_close(endpoint);
    if (!signals_stop_requested())
        retry_with_empty_pings(group, probes);
    free(probes);
    for (size_t i = 0; i < group->count; i++)
        if (group->targets[i]->has_path)
            diagnose_pings(group->targets[i], group->options);
}
