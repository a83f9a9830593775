#include "common/measure/prober.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/measure/payload.h"

#define MIN_FINISH_NS (250 * NS_PER_MS)

int probe_address_order(const struct urds_addr *a, const struct urds_addr *b)
{
    return memcmp(&a->ip, &b->ip, sizeof(a->ip));
}

static int compare_with_target(const void *address, const void *target)
{
    return probe_address_order(address, &(*(struct probe_target *const *)target)->address);
}

/* The port must match too. Any program on a target can connect to our endpoint, and what it does
 * says nothing about the responder. */
static struct probe_target **find_target(const struct prober *prober, const struct urds_addr *peer)
{
    struct probe_target **slot = bsearch(peer, prober->targets, prober->count,
                                         sizeof(struct probe_target *), compare_with_target);
    return slot && (*slot)->address.port == peer->port ? slot : NULL;
}

/* INT64_MAX while the window is full, and after the last probe. */
static int64_t next_send_time(const struct prober *prober, const struct probe_target *target)
{
    const struct probe_settings *settings = &prober->settings;
    const struct probe_counts *counts = &target->tracker.counts;
    bool has_more = !prober->is_finishing && (!settings->count || counts->sent < settings->count);
    return has_more && counts->waiting < settings->window ? target->pace.due_ns : INT64_MAX;
}

static void update_timer(struct prober *prober, size_t index)
{
    const struct probe_target *target = prober->targets[index];
    int64_t send_ns = next_send_time(prober, target);
    int64_t deadline_ns = tracker_next_deadline(&target->tracker);
    timer_queue_set(&prober->timers, index, MIN(send_ns, deadline_ns));
}

int prober_open(struct prober *prober, struct urds_endpoint *endpoint,
                const struct probe_settings *settings, struct probe_target **targets, size_t count,
                const struct probe_observer *observer)
{
    assert(count > 0);
    *prober = (struct prober){.endpoint = endpoint,
                              .settings = *settings,
                              .observer = *observer,
                              .targets = targets,
                              .count = count};
    if (!timer_queue_init(&prober->timers, count))
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        assert(!i || probe_address_order(&targets[i - 1]->address, &targets[i]->address) < 0);
        if (tracker_init(&targets[i]->tracker, settings->format, settings->history) < 0)
            return -ENOMEM;
    }
    int64_t now_ns = clock_now_ns();
    for (size_t i = 0; i < count; i++) {
        struct probe_target *target = targets[i];
        target->start_ns = target->end_ns = now_ns + (int64_t)i * settings->stagger_ns;
        target->pace = (struct pace){.interval_ns = settings->interval_ns,
                                     .timeout_ns = settings->timeout_ns,
                                     .due_ns = target->start_ns};
        update_timer(prober, i);
    }
    return 0;
}

void prober_close(struct prober *prober)
{
    for (size_t i = 0; i < prober->count; i++)
        tracker_free(&prober->targets[i]->tracker);
    timer_queue_free(&prober->timers);
}

static void note_send_failure(struct prober *prober, struct probe_target *target, int error,
                              int64_t now_ns)
{
    struct probe_failure *failure = &target->link.failure;
    if (error != -EAGAIN) {
        *failure = (struct probe_failure){.kind = PROBE_SEND_FAILED};
        snprintf(failure->detail, sizeof(failure->detail), "%s", urds_last_error());
    }
    tracker_send_failed(&target->tracker);
    pace_send_failed(&target->pace, now_ns);
    if (prober->observer.send_failed)
        prober->observer.send_failed(prober->observer.context, target, target->tracker.counts.sent,
                                     error);
}

/* To keep our own work out of the round trip, the clock is read after the payload is written, and
 * the probe is recorded while it travels. */
static void send_probe(struct prober *prober, struct probe_target *target)
{
    struct tracker *tracker = &target->tracker;
    uint32_t length = tracker_next_length(tracker);
    void *payload;
    int result =
        length ? urds_send_reserve(prober->endpoint, &target->address, length, &payload) : 0;
    if (length && result == 0)
        (tracker->format.timed ? payload_fill_timed : payload_fill)(payload, length,
                                                                    tracker->counts.sent + 1);

    int64_t now_ns = clock_now_ns();
    if (result == 0)
        result = length ? urds_send_commit(prober->endpoint, length, 0)
                        : urds_send(prober->endpoint, &target->address, "", 0, 0);
    if (result < 0)
        note_send_failure(prober, target, result, now_ns);
    else
        tracker_sent(tracker, now_ns, pace_sent(&target->pace, now_ns));
    target->unanswered_since_ns = target->unanswered_since_ns ?: now_ns;
    target->end_ns = now_ns;
}

static void send_if_due(struct prober *prober, size_t index, int64_t now_ns)
{
    if (next_send_time(prober, prober->targets[index]) <= now_ns)
        send_probe(prober, prober->targets[index]);
    update_timer(prober, index);
}

static void expire_probes(struct prober *prober, struct probe_target *target, int64_t limit_ns,
                          int64_t now_ns)
{
    while (target->tracker.counts.waiting && tracker_next_deadline(&target->tracker) <= limit_ns) {
        uint64_t sequence = tracker_expire(&target->tracker);
        target->pace.silent = true;
        target->end_ns = now_ns;
        if (prober->observer.timeout)
            prober->observer.timeout(prober->observer.context, target, sequence);
    }
}

static void run_first_timer(struct prober *prober, int64_t now_ns)
{
    struct queued_timer first = timer_queue_first(&prober->timers);
    if (first.due_ns > now_ns)
        return;
    expire_probes(prober, prober->targets[first.index], now_ns, now_ns);
    send_if_due(prober, first.index, now_ns);
}

/* Returns whether the message answered a probe. */
static bool receive_reply(struct prober *prober, int64_t now_ns)
{
    struct urds_addr from;
    const void *payload;
    ssize_t length = urds_recv_borrow(prober->endpoint, &from, &payload);
    if (length < 0)
        return false;
    struct probe_target **slot = find_target(prober, &from);
    if (!slot) {
        urds_recv_release(prober->endpoint);
        return false;
    }
    struct probe_target *target = *slot;
    struct tracker *tracker = &target->tracker;
    struct probe_reply reply = tracker_reply(tracker, payload, (size_t)length, now_ns);
    urds_recv_release(prober->endpoint);

    bool answered = reply.kind == REPLY_IN_TIME || reply.kind == REPLY_LATE;
    if (answered)
        target->pace.silent = false;
    target->unanswered_since_ns = tracker->newest_answered < tracker->counts.sent ? now_ns : 0;
    target->end_ns = now_ns;
    update_timer(prober, (size_t)(slot - prober->targets));
    if (reply.kind != REPLY_FORGOTTEN && prober->observer.reply)
        prober->observer.reply(prober->observer.context, target, &reply);
    return answered;
}

/* The first probe waits while its link is set up. That time is taken out of the round trip, or it
 * would be the 99th percentile of every short run. The stock rds-ping does not count it either,
 * because it mostly finds the kernel's connection already up. */
static void exclude_connect_time(struct probe_target *target, const struct urds_event *event,
                                 int64_t now_ns)
{
    /* An event of kernel RDS has the time at which it was noticed, not at which it happened. */
    if (event->path.transport == URDS_TRANSPORT_KERNEL)
        return;
    int64_t age_ns = clock_wall_ns() - (int64_t)event->time_ns;
    int64_t up_ns = clock_now_ns() - age_ns;
    if (up_ns < target->start_ns || up_ns > now_ns) /* the wall clock has been set */
        return;
    if (!target->link.was_ever_up)
        target->link.connect_ns = up_ns - target->start_ns;
    tracker_restart_clocks(&target->tracker, up_ns);
}

static void apply_event(struct probe_target *target, const struct urds_event *event, int64_t now_ns)
{
    struct probe_link *link = &target->link;
    if (event->type == URDS_EVENT_LINK_UP) {
        bool was_closed_as_idle = link->failure.reason == URDS_REASON_CLOSED;
        if (!link->was_ever_up || was_closed_as_idle)
            exclude_connect_time(target, event, now_ns);
        else
            link->reconnects++;
        link->path = event->path;
        link->is_up = link->was_ever_up = true;
        link->failure = (struct probe_failure){0};
    } else if (event->type == URDS_EVENT_LINK_DOWN) {
        link->is_up = false;
        link->failure = (struct probe_failure){.kind = PROBE_LINK_DOWN, .reason = event->reason};
        memcpy(link->failure.detail, event->detail, sizeof(event->detail));
    } else if (event->type == URDS_EVENT_UNDELIVERABLE) {
        tracker_undeliverable(&target->tracker, event->in_doubt + event->unsent);
    }
}

static void drain_events(struct prober *prober, int64_t now_ns)
{
    struct urds_event event = {.size = sizeof(event)};
    while (urds_next_event(prober->endpoint, &event) == 0) {
        bool is_overflow = event.type == URDS_EVENT_OVERFLOW;
        struct probe_target **slot = is_overflow ? NULL : find_target(prober, &event.peer);
        if ((slot || is_overflow) && prober->observer.event)
            prober->observer.event(prober->observer.context, slot ? *slot : NULL, &event);
        if (slot)
            apply_event(*slot, &event, now_ns);
    }
}

bool prober_is_busy(const struct prober *prober)
{
    return timer_queue_first(&prober->timers).due_ns != INT64_MAX;
}

/* Replies come before timers. Their round trips then do not include our work for other targets,
 * and no probe times out while its reply is queued here. A lone target has no others to delay, so
 * its next probe leaves without that check, which keeps a flood at full speed. */
int prober_step(struct prober *prober, int64_t until_ns)
{
    int64_t now_ns = clock_now_ns();
    if (prober->count == 1)
        send_if_due(prober, 0, now_ns);
    if (!prober_is_busy(prober))
        return 0;

    int64_t timeout_ns = MIN(until_ns, timer_queue_first(&prober->timers).due_ns) - now_ns;
    int ready = urds_wait(prober->endpoint, URDS_READABLE | URDS_EVENT, MAX(timeout_ns, 0));
    if (ready < 0)
        return ready == -EINTR ? 0 : ready;
    now_ns = clock_now_ns();
    if ((unsigned)ready & URDS_EVENT)
        drain_events(prober, now_ns);
    if (!((unsigned)ready & URDS_READABLE) || !receive_reply(prober, now_ns))
        run_first_timer(prober, now_ns);
    return 0;
}

int prober_finish(struct prober *prober)
{
    int64_t wait_ns = MIN_FINISH_NS;
    prober->is_finishing = true;
    for (size_t i = 0; i < prober->count; i++) {
        wait_ns = MAX(wait_ns, 2 * prober->targets[i]->tracker.max_rtt_ns);
        update_timer(prober, i);
    }
    int64_t until_ns = clock_now_ns() + wait_ns;
    int result = 0;
    while (result == 0 && prober_is_busy(prober) && clock_now_ns() < until_ns)
        result = prober_step(prober, until_ns);
    for (size_t i = 0; i < prober->count; i++) {
        expire_probes(prober, prober->targets[i], INT64_MAX, clock_now_ns());
        update_timer(prober, i);
    }
    return result;
}
