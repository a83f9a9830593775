#include "ping/group.h"

#include <errno.h>
#include <string.h>

#include "common/cli/signals.h"
#include "ping/diagnosis.h"
#include "ping/setup.h"
#include "ping/timer_queue.h"

#define PROBE_TIMEOUT_NS (2 * NS_PER_S)
/* A signal interrupts one endpoint at most, so every group looks for it this often. */
#define LOOK_INTERVAL_NS (100 * NS_PER_MS)
/* Between the hosts' first pings, and so their later ones: in a burst, replies would queue here,
 * and that would be measured as their round trip. */
#define STAGGER_NS NS_PER_MS

struct loop {
    const struct group *group;
    struct urds_endpoint *endpoint;
    struct agenda agenda;
    bool is_ending; /* no more pings leave */
    bool has_failed;
};

int group_destination_order(const struct urds_addr *a, const struct urds_addr *b)
{
    return memcmp(&a->ip, &b->ip, sizeof(a->ip));
}

static int peer_order(const void *peer, const void *run)
{
    return group_destination_order(peer, &(*(struct ping_run *const *)run)->destination);
}

static struct ping_run **find_run(const struct group *group, const struct urds_addr *peer)
{
    struct ping_run **run =
        bsearch(peer, group->runs, group->count, sizeof(struct ping_run *), peer_order);
    return run && (*run)->has_path && ping_is_responder(*run, peer) ? run : NULL;
}

static int64_t next_send_time(const struct loop *loop, const struct ping_run *run)
{
    return run->has_path && !loop->is_ending ? ping_next_send_time(run) : INT64_MAX;
}

static void reschedule(struct loop *loop, struct ping_run **run)
{
    agenda_set(&loop->agenda, (size_t)(run - loop->group->runs),
               MIN(next_send_time(loop, *run), ledger_next_deadline(&(*run)->ledger)));
}

static void drain_events(struct loop *loop, int64_t now_ns)
{
    struct urds_event event = {.size = sizeof(event)};
    while (urds_next_event(loop->endpoint, &event) == 0) {
        struct ping_run **run = find_run(loop->group, &event.peer);
        if (run)
            ping_note_event(*run, &event, now_ns);
    }
}

/* Returns whether a ping got its answer. */
static bool receive_reply(struct loop *loop, int64_t now_ns)
{
    struct urds_addr from;
    const void *payload;
    ssize_t length = urds_recv_borrow(loop->endpoint, &from, &payload);
    if (length < 0)
        return false;
    struct ping_run **run = find_run(loop->group, &from);
    if (!run) {
        urds_recv_release(loop->endpoint);
        return false;
    }
    bool answered = ping_take_reply(*run, payload, (size_t)length, now_ns);
    (*run)->end_ns = now_ns;
    reschedule(loop, run);
    return answered;
}

static void attend_first(struct loop *loop, int64_t now_ns)
{
    struct agenda_item first = agenda_first(&loop->agenda);
    if (first.due_ns > now_ns)
        return;
    struct ping_run **run = &loop->group->runs[first.index];
    ping_expire(*run, now_ns);
    if (next_send_time(loop, *run) <= now_ns)
        ping_send(*run);
    (*run)->end_ns = now_ns;
    reschedule(loop, run);
}

static void fail_all(const struct group *group, const char *what, const char *cause)
{
    for (size_t i = 0; i < group->count; i++)
        verdict_fail(&group->runs[i]->verdict, "%s: %s", what, cause);
}

/* Replies come first, so that their times are true and none is given up while it waits here. */
static int64_t step(struct loop *loop, int64_t now_ns, int64_t until_ns)
{
    int64_t timeout_ns = MIN(until_ns, agenda_first(&loop->agenda).due_ns) - now_ns;
    int ready = urds_wait(loop->endpoint, URDS_READABLE | URDS_EVENT,
                          MIN(MAX(timeout_ns, 0), LOOK_INTERVAL_NS));
    now_ns = clock_now_ns();
    loop->has_failed = ready < 0 && ready != -EINTR;
    if (loop->has_failed)
        fail_all(loop->group, "cannot wait for replies", urds_last_error());
    if (ready < 0)
        return now_ns;
    if ((unsigned)ready & URDS_EVENT)
        drain_events(loop, now_ns);
    if (!((unsigned)ready & URDS_READABLE) || !receive_reply(loop, now_ns))
        attend_first(loop, clock_now_ns());
    return clock_now_ns();
}

static bool has_work(const struct loop *loop)
{
    return agenda_first(&loop->agenda).due_ns != INT64_MAX && !loop->has_failed;
}

static void settle(struct loop *loop, int64_t now_ns)
{
    const struct group *group = loop->group;
    int64_t until_ns = now_ns;
    loop->is_ending = true;
    for (size_t i = 0; i < group->count; i++) {
        until_ns = MAX(until_ns, now_ns + ping_grace_ns(group->runs[i]));
        reschedule(loop, &group->runs[i]);
    }
    while (has_work(loop) && now_ns < until_ns)
        now_ns = step(loop, now_ns, until_ns);
    for (size_t i = 0; i < group->count; i++) {
        struct ping_run *run = group->runs[i];
        if (run->ledger.waiting)
            run->end_ns = now_ns;
        ping_expire(run, INT64_MAX);
    }
}

static void ping_all(struct loop *loop)
{
    const struct group *group = loop->group;
    int64_t now_ns = clock_now_ns(), duration_ns = group->runs[0]->options->duration_ns;
    int64_t stop_ns = duration_ns ? now_ns + duration_ns : INT64_MAX;
    int64_t stagger_ns = MIN(STAGGER_NS, (stop_ns - now_ns) / 2 / (int64_t)loop->agenda.count);

    for (size_t i = 0; i < group->count; i++) {
        ping_begin(group->runs[i], now_ns + (int64_t)i * stagger_ns);
        reschedule(loop, &group->runs[i]);
    }
    while (has_work(loop) && now_ns < stop_ns && !signals_stop_requested())
        now_ns = step(loop, now_ns, stop_ns);
    settle(loop, now_ns);
}

void group_run(const struct group *group)
{
    struct loop loop = {.group = group};
    if (!agenda_init(&loop.agenda, group->count)) {
        fail_all(group, "cannot begin", strerror(ENOMEM));
        return;
    }
    int opened = ping_open_endpoint(group->runs[0], &loop.endpoint);
    for (size_t i = 0; i < group->count; i++) {
        group->runs[i]->endpoint = loop.endpoint;
        if (ping_find_path(group->runs[i], opened) < 0)
            ping_diagnose_setup(group->runs[i]);
    }
    if (opened == 0)
        ping_all(&loop);
    urds_close(loop.endpoint);
    free(loop.agenda.nodes);

    group_probe_empty(group);
    for (size_t i = 0; i < group->count; i++) {
        group->runs[i]->endpoint = NULL;
        if (group->runs[i]->has_path)
            ping_judge(group->runs[i]);
    }
}

static bool size_is_suspect(const struct ping_run *run)
{
    const struct ping_options *options = run->options;
    bool out_of_time = options->duration_ns && run->end_ns - run->start_ns >= options->duration_ns;
    return options->size && run->ever_connected && !run->ledger.received && !run->ledger.corrupt &&
           !signals_stop_requested() && (!out_of_time || options->details);
}

static void await_empty(const struct group *group, struct urds_endpoint *endpoint, size_t owed)
{
    int64_t until_ns = clock_now_ns() + PROBE_TIMEOUT_NS + (int64_t)owed * STAGGER_NS;
    while (owed && clock_now_ns() < until_ns && !signals_stop_requested()) {
        struct urds_addr from;
        const void *payload;
        if (urds_wait(endpoint, URDS_READABLE, LOOK_INTERVAL_NS) <= 0 ||
            urds_recv_borrow(endpoint, &from, &payload) < 0)
            continue;
        struct ping_run **run = find_run(group, &from);
        if (run && !(*run)->answers_empty) {
            (*run)->answers_empty = true;
            owed--;
        }
    }
}

void group_probe_empty(const struct group *group)
{
    struct urds_endpoint *endpoint = NULL;
    size_t owed = 0;
    for (size_t i = 0; i < group->count; i++) {
        const struct ping_run *run = group->runs[i];
        if (!size_is_suspect(run))
            continue;
        if (!endpoint && ping_open_endpoint(run, &endpoint) < 0)
            return;
        owed += urds_send(endpoint, &run->destination, "", 0, 0) == 0;
    }
    await_empty(group, endpoint, owed);
    urds_close(endpoint);
}
