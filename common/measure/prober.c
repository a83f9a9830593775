#include "common/measure/prober.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/measure/payload.h"

#define MIN_FINISH_NS (250 * NS_PER_MS)
#define MIN_DATAGRAM_INTERVAL_NS (50 * NS_PER_US) /* well within a responder's rate */
#define ASKS 8
#define MIN_ASK_WAIT_NS (50 * NS_PER_MS)
#define MAX_ASK_WAIT_NS (250 * NS_PER_MS)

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
    uint64_t in_flight = counts->waiting;
    if (prober->datagrams)
        in_flight = MIN(in_flight, counts->sent - target->tracker.newest_answered);
    return has_more && in_flight < settings->window ? target->pace.due_ns : INT64_MAX;
}

static void update_timer(struct prober *prober, size_t index)
{
    const struct probe_target *target = prober->targets[index];
    int64_t send_ns = next_send_time(prober, target);
    int64_t deadline_ns = tracker_next_deadline(&target->tracker);
    timer_queue_set(&prober->timers, index, MIN(send_ns, deadline_ns));
}

static int start_targets(struct prober *prober)
{
    const struct probe_settings *settings = &prober->settings;
    struct probe_target **targets = prober->targets;
    size_t count = prober->count;
    assert(count > 0);
    if (!timer_queue_init(&prober->timers, count))
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        if (tracker_init(&targets[i]->tracker, settings->format, settings->history) < 0)
            return -ENOMEM;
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

int prober_open(struct prober *prober, struct urds_endpoint *endpoint,
                const struct probe_settings *settings, struct probe_target **targets, size_t count,
                const struct probe_observer *observer)
{
    *prober = (struct prober){.endpoint = endpoint,
                              .settings = *settings,
                              .observer = *observer,
                              .targets = targets,
                              .count = count};
    for (size_t i = 1; i < count; i++)
        assert(probe_address_order(&targets[i - 1]->address, &targets[i]->address) < 0);
    return start_targets(prober);
}

int prober_open_datagram(struct prober *prober, struct datagram_endpoint *endpoint,
                         const struct probe_settings *settings, struct probe_target **targets,
                         size_t count, const struct probe_observer *observer)
{
    *prober = (struct prober){.datagrams = endpoint,
                              .settings = *settings,
                              .observer = *observer,
                              .targets = targets,
                              .count = count};
    prober->settings.interval_ns = MAX(settings->interval_ns, MIN_DATAGRAM_INTERVAL_NS);
    for (size_t i = 0; i < count; i++) {
        struct probe_target *target = targets[i];
        target->index = i;
        target->route.destination = target->address;
        if (datagram_add(endpoint, &target->route, target, &target->peer) < 0)
            return -ENOMEM;
    }
    return start_targets(prober);
}

void prober_close(struct prober *prober)
{
    for (size_t i = 0; i < prober->count; i++) {
        struct probe_target *target = prober->targets[i];
        tracker_free(&target->tracker);
        if (target->peer)
            datagram_remove(target->peer);
        target->peer = NULL;
    }
    timer_queue_free(&prober->timers);
}

static enum urds_reason reason_of(const struct datagram_status *status)
{
    if (status->state == DATAGRAM_NO_RESPONDER)
        return URDS_REASON_NO_LISTENER;
    if (status->state == DATAGRAM_NO_ANSWER)
        return URDS_REASON_NO_ANSWER;
    if (status->error == -ENETDOWN || status->error == -ENODEV)
        return URDS_REASON_PORT_DOWN;
    return status->error == -ENOMEM || status->error == -EMFILE ? URDS_REASON_RESOURCES
                                                                : URDS_REASON_NONE;
}

void probe_link_follow(struct probe_link *link, const struct datagram_status *status)
{
    link->is_up = status->state == DATAGRAM_UP;
    link->was_ever_up |= link->is_up;
    if (link->is_up || status->path.device[0])
        link->path = status->path;
    link->failure = (struct probe_failure){0};
    if (link->is_up || status->state == DATAGRAM_RESOLVING)
        return;
    link->failure.kind =
        status->state == DATAGRAM_LOCAL_FAULT ? PROBE_SEND_FAILED : PROBE_LINK_DOWN;
    link->failure.reason = reason_of(status);
    snprintf(link->failure.detail, sizeof(link->failure.detail), "%.*s",
             (int)sizeof(link->failure.detail) - 1, status->detail);
}

static void note_send_failure(struct prober *prober, struct probe_target *target, int error,
                              int64_t now_ns)
{
    struct probe_failure *failure = &target->link.failure;
    if (error != -EAGAIN && !prober->datagrams) {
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
static int send_message(struct prober *prober, struct probe_target *target, int64_t *now_ns)
{
    struct tracker *tracker = &target->tracker;
    uint32_t length = tracker_next_length(tracker);
    void *payload;
    int result =
        length ? urds_send_reserve(prober->endpoint, &target->address, length, &payload) : 0;
    if (length && result == 0)
        (tracker->format.timed ? payload_fill_timed : payload_fill)(payload, length,
                                                                    tracker->counts.sent + 1);

    *now_ns = clock_now_ns();
    if (result < 0)
        return result;
    return length ? urds_send_commit(prober->endpoint, length, 0)
                  : urds_send(prober->endpoint, &target->address, "", 0, 0);
}

static int send_datagram(struct probe_target *target, int64_t *now_ns)
{
    *now_ns = clock_now_ns();
    return datagram_send(target->peer, target->tracker.counts.sent + 1,
                         target->tracker.format.size);
}

static void send_probe(struct prober *prober, struct probe_target *target)
{
    struct tracker *tracker = &target->tracker;
    int64_t now_ns;
    int result =
        prober->datagrams ? send_datagram(target, &now_ns) : send_message(prober, target, &now_ns);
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

/* Returns whether it answered a probe. */
static bool apply_reply(struct prober *prober, size_t index, const struct probe_reply *reply,
                        int64_t now_ns)
{
    struct probe_target *target = prober->targets[index];
    const struct tracker *tracker = &target->tracker;
    bool answered = reply->kind == REPLY_IN_TIME || reply->kind == REPLY_LATE;
    if (answered)
        target->pace.silent = false;
    target->unanswered_since_ns = tracker->newest_answered < tracker->counts.sent ? now_ns : 0;
    target->end_ns = now_ns;
    update_timer(prober, index);
    if (reply->kind != REPLY_FORGOTTEN && prober->observer.reply)
        prober->observer.reply(prober->observer.context, target, reply);
    return answered;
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
    struct probe_reply reply = tracker_reply(&(*slot)->tracker, payload, (size_t)length, now_ns);
    urds_recv_release(prober->endpoint);
    return apply_reply(prober, (size_t)(slot - prober->targets), &reply, now_ns);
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

/* Returns whether there was an event. */
static bool take_datagram_event(struct prober *prober)
{
    struct datagram_event event;
    if (!datagram_next(prober->datagrams, &event))
        return false;
    struct probe_target *target = event.context;
    int64_t now_ns = clock_now_ns();
    target->loss = datagram_status(event.peer)->loss;
    if (event.kind == DATAGRAM_CHANGED) {
        probe_link_follow(&target->link, datagram_status(event.peer));
    } else if (event.kind == DATAGRAM_COUNTED) {
        target->is_counted = true;
    } else {
        struct probe_reply reply = tracker_datagram_reply(&target->tracker, &event, now_ns);
        apply_reply(prober, target->index, &reply, now_ns);
    }
    return true;
}

static void step_datagrams(struct prober *prober, int64_t until_ns)
{
    if (take_datagram_event(prober))
        return;
    int64_t now_ns = clock_now_ns(), due_ns = timer_queue_first(&prober->timers).due_ns;
    if (due_ns <= now_ns)
        run_first_timer(prober, now_ns);
    else
        datagram_sleep(prober->datagrams, MIN(until_ns, due_ns));
}

static bool lacks_count(const struct probe_target *target)
{
    enum datagram_state state = datagram_status(target->peer)->state;
    return target->tracker.newest_answered < target->tracker.counts.sent && !target->is_counted &&
           state != DATAGRAM_NO_RESPONDER && state != DATAGRAM_LOCAL_FAULT;
}

static void take_events_until(struct prober *prober, int64_t until_ns)
{
    while (clock_now_ns() < until_ns)
        step_datagrams(prober, until_ns);
}

/* No reply has told in which direction the last probes were lost, so their responders are asked. */
static void ask_for_counts(struct prober *prober, int64_t longest_rtt_ns)
{
    int64_t wait_ns = MIN(MAX(2 * longest_rtt_ns, MIN_ASK_WAIT_NS), MAX_ASK_WAIT_NS);
    bool has_asked = true;
    for (int round = 0; round < ASKS && has_asked; round++) {
        has_asked = false;
        for (size_t i = 0; i < prober->count; i++) {
            if (!lacks_count(prober->targets[i]))
                continue;
            has_asked = true;
            datagram_ask(prober->targets[i]->peer);
            take_events_until(prober, clock_now_ns() + MIN_DATAGRAM_INTERVAL_NS);
        }
        if (has_asked)
            take_events_until(prober, clock_now_ns() + wait_ns);
    }
    for (size_t i = 0; i < prober->count; i++)
        probe_link_follow(&prober->targets[i]->link, datagram_status(prober->targets[i]->peer));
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
    if (prober->datagrams) {
        step_datagrams(prober, until_ns);
        return 0;
    }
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
    int64_t longest_rtt_ns = 0;
    prober->is_finishing = true;
    for (size_t i = 0; i < prober->count; i++) {
        longest_rtt_ns = MAX(longest_rtt_ns, prober->targets[i]->tracker.max_rtt_ns);
        update_timer(prober, i);
    }
    int64_t until_ns = clock_now_ns() + MAX(MIN_FINISH_NS, 2 * longest_rtt_ns);
    int result = 0;
    while (result == 0 && prober_is_busy(prober) && clock_now_ns() < until_ns)
        result = prober_step(prober, until_ns);
    for (size_t i = 0; i < prober->count; i++) {
        expire_probes(prober, prober->targets[i], INT64_MAX, clock_now_ns());
        update_timer(prober, i);
    }
    if (prober->datagrams)
        ask_for_counts(prober, longest_rtt_ns);
    return result;
}
