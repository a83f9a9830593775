#include "ping/run.h"

#include <errno.h>

#include "common/cli/signals.h"
#include "common/measure/echo.h"
#include "ping/payload.h"
#include "ping/report.h"

#define MIN_GRACE_NS (250 * NS_PER_MS)

static void note_send_failure(struct ping_run *run, int error, int64_t now_ns)
{
    if (error != -EAGAIN) {
        run->trouble = (struct urds_event){.type = URDS_EVENT_UNDELIVERABLE};
        snprintf(run->trouble.detail, sizeof(run->trouble.detail), "%s", urds_last_error());
    }
    ledger_send_failed(&run->ledger);
    pace_send_failed(&run->pace, now_ns);
    ping_report_send_error(run->report, run->ledger.sent, -error);
}

/* The clock starts once the payload is written, and the books are done while the ping travels. */
int64_t ping_send(struct ping_run *run)
{
    uint32_t length = ledger_next_length(&run->ledger);
    void *payload;
    int result = length ? urds_send_reserve(run->endpoint, &run->destination, length, &payload) : 0;
    if (length && result == 0)
        (run->ledger.timed ? payload_fill_timed : payload_fill)(payload, length,
                                                                run->ledger.sent + 1);

    int64_t now_ns = clock_now_ns();
    if (result == 0)
        result = length ? urds_send_commit(run->endpoint, length, 0)
                        : urds_send(run->endpoint, &run->destination, "", 0, 0);
    if (result < 0)
        note_send_failure(run, result, now_ns);
    else
        ledger_sent(&run->ledger, now_ns, pace_sent(&run->pace, now_ns));
    return now_ns;
}

/* Any program can connect to our port, and what it does there says nothing of the responder. */
bool ping_is_responder(const struct ping_run *run, const struct urds_addr *peer)
{
    return IN6_ARE_ADDR_EQUAL(&peer->ip, &run->destination.ip) &&
           peer->port == run->destination.port;
}

bool ping_take_reply(struct ping_run *run, const void *payload, size_t length, int64_t now_ns)
{
    struct reply reply = ledger_reply(&run->ledger, payload, length, now_ns);
    urds_recv_release(run->endpoint);

    if (reply.kind != REPLY_FORGOTTEN)
        ping_report_reply(run->report, &reply, length, now_ns);
    if (reply.kind != REPLY_IN_TIME && reply.kind != REPLY_LATE)
        return false;
    run->pace.silent = false;
    return true;
}

static bool receive_reply(struct ping_run *run, int64_t now_ns)
{
    struct urds_addr from;
    const void *payload;
    ssize_t length = urds_recv_borrow(run->endpoint, &from, &payload);
    if (length < 0)
        return false;
    if (ping_is_responder(run, &from))
        return ping_take_reply(run, payload, (size_t)length, now_ns);
    urds_recv_release(run->endpoint);
    return false;
}

/* Every run dials anew, where the stock tool mostly finds the kernel's link up. Left in, the dial
 * would be the whole of a one-ping run's figure and the 99th percentile of a short run's. */
static void exclude_dial(struct ping_run *run, const struct urds_event *event, int64_t now_ns)
{
    if (run->transport == URDS_TRANSPORT_KERNEL) /* its events are dated when they are noticed */
        return;
    int64_t age_ns = clock_wall_ns() - (int64_t)event->time_ns;
    int64_t up_ns = clock_now_ns() - age_ns;
    if (up_ns < run->start_ns || up_ns > now_ns) /* the wall clock has stepped */
        return;
    if (!run->ever_connected)
        run->connect_ns = up_ns - run->start_ns;
    ledger_restart_clocks(&run->ledger, up_ns);
}

void ping_note_event(struct ping_run *run, const struct urds_event *event, int64_t now_ns)
{
    if (event->type == URDS_EVENT_LINK_UP) {
        bool was_closed_as_idle = run->trouble.reason == URDS_REASON_CLOSED;
        if (!run->ever_connected || was_closed_as_idle)
            exclude_dial(run, event, now_ns);
        else
            run->reconnects++;
        run->path = event->path;
        run->link_is_up = run->ever_connected = true;
        run->trouble = (struct urds_event){0};
    } else if (event->type == URDS_EVENT_LINK_DOWN) {
        run->link_is_up = false;
        run->trouble = *event;
    } else if (event->type == URDS_EVENT_UNDELIVERABLE) {
        ledger_forgo(&run->ledger, event->in_doubt + event->unsent);
    }
}

static void drain_events(struct ping_run *run, int64_t now_ns)
{
    struct urds_event event = {.size = sizeof(event)};
    while (urds_next_event(run->endpoint, &event) == 0) {
        if (event.type != URDS_EVENT_OVERFLOW && !ping_is_responder(run, &event.peer))
            continue;
        bool is_first_link = event.type == URDS_EVENT_LINK_UP && !run->ever_connected;
        ping_note_event(run, &event, now_ns);
        ping_report_event(run->report, &event, is_first_link);
    }
}

void ping_expire(struct ping_run *run, int64_t now_ns)
{
    while (run->ledger.waiting && ledger_next_deadline(&run->ledger) <= now_ns) {
        ping_report_timeout(run->report, ledger_expire(&run->ledger));
        run->pace.silent = true;
    }
}

/* Waits for a reply, an event, a ping's deadline or until_ns, and returns the time afterwards. */
static int64_t await(struct ping_run *run, int64_t now_ns, int64_t until_ns)
{
    int64_t timeout_ns = MIN(until_ns, ledger_next_deadline(&run->ledger)) - now_ns;
    int result = urds_wait(run->endpoint, URDS_READABLE | URDS_EVENT, MAX(timeout_ns, 0));
    now_ns = clock_now_ns();
    if (result < 0 && result != -EINTR)
        verdict_fail(&run->verdict, "cannot wait for replies: %s", urds_last_error());
    if (result < 0)
        return now_ns;

    if ((unsigned)result & URDS_EVENT)
        drain_events(run, now_ns);
    /* Replies that have piled up, as behind a full pipe, are read before any ping is given up. */
    if (!((unsigned)result & URDS_READABLE) || !receive_reply(run, now_ns))
        ping_expire(run, now_ns);
    return now_ns;
}

/* A run that is cut short must neither call the pings in flight lost, nor pass over those that a
 * dead peer owes. So they get a little longer, and what is unanswered then is lost. */
int64_t ping_grace_ns(const struct ping_run *run)
{
    return MAX(MIN_GRACE_NS, 2 * (int64_t)histogram_max(&run->ledger.rtt));
}

static int64_t settle(struct ping_run *run, int64_t now_ns)
{
    int64_t until_ns = now_ns + ping_grace_ns(run);
    while (run->ledger.waiting && now_ns < until_ns && verdict_passed(&run->verdict))
        now_ns = await(run, now_ns, until_ns);
    ping_expire(run, INT64_MAX);
    return now_ns;
}

static bool must_stop(const struct ping_run *run)
{
    return signals_stop_requested() || run->report->error || !verdict_passed(&run->verdict);
}

static bool has_more_to_send(const struct ping_run *run)
{
    return !run->options->count || run->ledger.sent < run->options->count;
}

int64_t ping_next_send_time(const struct ping_run *run)
{
    bool has_place = run->ledger.waiting < run->options->window;
    return has_place && has_more_to_send(run) ? run->pace.due_ns : INT64_MAX;
}

void ping_begin(struct ping_run *run, int64_t start_ns)
{
    const struct ping_options *options = run->options;
    struct ledger *ledger = &run->ledger;
    run->start_ns = start_ns;
    run->pace = (struct pace){options->interval_ns, options->timeout_ns, start_ns, false};
    ledger->timed = options->details && !ledger->by_order;
    ledger->size = MAX(options->size, ledger->timed ? (uint32_t)sizeof(struct echo_stamp) : 0);
}

void ping_run(struct ping_run *run)
{
    int64_t now_ns = clock_now_ns(), duration_ns = run->options->duration_ns;
    int64_t stop_ns = duration_ns ? now_ns + duration_ns : INT64_MAX;

    ping_begin(run, now_ns);
    while (now_ns < stop_ns && !must_stop(run)) {
        if (ping_next_send_time(run) <= now_ns)
            now_ns = ping_send(run);
        if (!has_more_to_send(run) && !run->ledger.waiting)
            break;
        now_ns = await(run, now_ns, MIN(ping_next_send_time(run), stop_ns));
    }
    run->end_ns = settle(run, now_ns);
}
