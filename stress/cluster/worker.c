#include "stress/cluster/worker.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "stress/cluster/outliers.h"
#include "stress/cluster/subnets.h"

#define TURN_MS 50
#define CLOSING_TURN_MS 5
#define CLOSE_PATIENCE_NS (30 * NS_PER_S)
#define MAX_NOTICES_A_TURN 1024U
#define QUIET_SHARE 4   /* the quiet fabric is probed for one part in this many of --round-time */
#define LEAST_PROBES 5U /* of each peer, for a median */

static struct node *own_node(const struct worker *worker)
{
    return &worker->roll->nodes[worker->roll->rank];
}

static struct pool *pool_of(struct worker *worker, unsigned crew)
{
    return &worker->crews[crew].pool;
}

void worker_init(struct worker *worker, struct roll *roll, struct report *report)
{
    worker->roll = roll;
    worker->report = report;
    worker->totals.drained = true;
    worker->no_pool.earlier_rtt = &worker->rtt;
    for (unsigned crew = 0; crew < CREWS; crew++)
        pool_of(worker, crew)->notice_fd = -1;
}

void worker_poll_fds(const struct worker *worker, struct pollfd fds[CREWS])
{
    for (unsigned crew = 0; crew < CREWS; crew++)
        fds[crew] = (struct pollfd){.fd = worker->crews[crew].pool.notice_fd, .events = POLLIN};
}

/* Probes count only by their faults and breaks, so that requests are all of one size. */
static struct sample take_sample(struct worker *worker)
{
    struct sample sample = {
        .time_ns = clock_now_ns(), .spare_ns = -1, .tally = worker->totals.tally};
    if (worker->state != CREWS_WORKING)
        return sample;
    struct tally load = pool_tally(pool_of(worker, CREW_LOAD));
    struct tally probes = pool_tally(pool_of(worker, CREW_PROBE));
    for (enum count count = 0; count < COUNTS; count++)
        sample.tally.of[count] += load.of[count] + (count >= COUNT_LOST ? probes.of[count] : 0);
    return sample;
}

static void watch_port(struct worker *worker)
{
    struct report *report = worker->report;
    const struct node_port *port = lanes_port(worker->roll, worker->order.lane, worker->roll->rank);
    struct urds_path path = {0};
    if (!port)
        return;
    const char *colon = strrchr(port->name, ':');
    snprintf(path.device, sizeof(path.device), "%.*s", (int)(colon - port->name), port->name);
    path.port = (uint8_t)strtoul(colon + 1, NULL, 10);
    health_watch(&report->health, &path);
}

static void log_start(struct worker *worker)
{
    const struct roll *roll = worker->roll;
    struct report *report = worker->report;
    numa_warning(pool_of(worker, CREW_LOAD), report->numa);
    struct json_object *line =
        report_start_line(report, worker->path.transport ? &worker->path : NULL);
    jsonl_add_string(line, "host", roll->hosts.names[roll->rank]);
    jsonl_add_uint(line, "rank", roll->rank);
    jsonl_add_uint(line, "ranks", roll->hosts.count);
    jsonl_add_string(line, "pattern", pattern_name(roll->options->cluster.pattern));
    jsonl_write(&report->json, line);
    health_log(&report->health, &report->json);
    struct sample sample = take_sample(worker);
    report_first_sample(report, &sample);
    report->started = true;
}

static void fail_pair(struct worker *worker, const struct peer *peer, const char *error)
{
    struct roll *roll = worker->roll;
    struct pair *pair = roll_make_pair(roll, worker->order.lane, roll->rank, peer->rank);
    if (!pair)
        return;
    roll_fail_pair(roll, roll->rank, pair, error);
    pair->unsent = true;
}

static void drop_failed_peers(struct worker *worker)
{
    for (size_t i = 0; i < worker->peer_count; i++) {
        struct peer *peer = &worker->peers[i];
        char standing = worker->roll->order.roster[peer->rank];
        const char *error = crew_news(&worker->crews[CREW_LOAD], i).failure
                                ?: crew_news(&worker->crews[CREW_PROBE], i).failure;
        if (peer->dropped || (!error && standing == STANDING_OK))
            continue;
        peer->dropped = true;
        if (standing != STANDING_OK)
            error = standing == STANDING_BROKEN ? "the peer's tasks failed" : "the peer died";
        fail_pair(worker, peer, error);
        for (unsigned crew = 0; crew < CREWS; crew++)
            pool_abandon(pool_of(worker, crew), i);
    }
}

static void end_load(struct worker *worker, int64_t now_ns)
{
    bool requests = false;
    if (!worker->loading)
        return;
    worker->loading = false;
    for (size_t i = 0; i < worker->peer_count; i++) {
        worker->peers[i].answers_per_s = crew_news(&worker->crews[CREW_LOAD], i).answers_per_s;
        requests |= worker->peers[i].requested;
    }
    if (requests) {
        worker->totals.measured_ns += (uint64_t)(now_ns - worker->entered_ns);
        worker->totals.measured_acks +=
            pool_tally(pool_of(worker, CREW_LOAD)).of[COUNT_ACKS_RECEIVED];
    }
    report_stalls(worker->report, now_ns, true);
}

static double median_us(struct worker *worker, size_t peer, enum window window)
{
    const struct histogram *rtt = pool_probe_rtt(pool_of(worker, CREW_PROBE), peer, window);
    return rtt->count ? (double)histogram_percentile(rtt, 50) / NS_PER_US : 0;
}

/* Both ends see a link break, so only a pair's requesting end counts it. */
static void record_pair(struct worker *worker, size_t index)
{
    struct roll *roll = worker->roll;
    const struct peer *peer = &worker->peers[index];
    const struct plan *plan = &worker->report->plan;
    struct pair *pair = roll_make_pair(roll, worker->order.lane, roll->rank, peer->rank);
    if (!pair)
        return;
    double answers_per_s = peer->answers_per_s > 0
                               ? peer->answers_per_s
                               : crew_news(&worker->crews[CREW_LOAD], index).answers_per_s;
    struct test test = {.rtt_us = median_us(worker, index, WINDOW_QUIET),
                        .loaded_rtt_us = median_us(worker, index, WINDOW_LOADED),
                        .bytes_per_s = answers_per_s *
                                       (double)(plan->request_size + plan_transfer_bytes(plan))};
    if (test.rtt_us > 0 && (test.bytes_per_s > 0 || peer->dropped))
        pair_add_test(pair, roll, &test);
    for (unsigned crew = 0; crew < CREWS && !peer->dropped; crew++)
        pair->breaks += (uint32_t)crew_news(&worker->crews[crew], index).breaks;
    pair->unsent = true;
}

static void add_round(struct worker *worker, bool drained)
{
    struct histogram rtt;
    for (size_t i = 0; drained && i < worker->peer_count; i++)
        if (worker->peers[i].requested)
            record_pair(worker, i);
    pool_rtt(pool_of(worker, CREW_LOAD), &rtt);
    if (pool_of(worker, CREW_LOAD)->earlier_rtt)
        worker->rtt = rtt;
    worker->report->pool = &worker->no_pool;
    worker->totals.tally = take_sample(worker).tally;
    worker->totals.drained &= drained;
    worker->state = CREWS_DRAINED;
}

static void begin_closing(struct worker *worker, int64_t now_ns)
{
    if (worker->state == CREWS_WORKING) {
        end_load(worker, now_ns);
        add_round(worker, false);
    }
    for (unsigned crew = 0; crew < CREWS; crew++)
        pool_order(pool_of(worker, crew), PHASE_CLOSE);
    worker->state = CREWS_CLOSING;
    worker->entered_ns = now_ns;
}

/* How the tasks of a broken round end is only an echo of what broke it. */
static void stop_crews(struct worker *worker, bool orderly)
{
    struct verdict why = {.count = !orderly};

    for (unsigned crew = 0; crew < CREWS; crew++)
        crew_stop(&worker->crews[crew], &why);
    if (orderly)
        verdict_merge(&own_node(worker)->reasons, &why);
    worker->state = CREWS_NONE;
}

static void await_closing(struct worker *worker, int64_t now_ns)
{
    bool closed =
        pool_has_closed(pool_of(worker, CREW_PROBE)) && pool_has_closed(pool_of(worker, CREW_LOAD));
    bool sound = roll_is_sound(worker->roll, worker->order.lane, worker->roll->rank);
    if (!closed && sound && now_ns - worker->entered_ns <= CLOSE_PATIENCE_NS)
        return;
    if (!closed && sound)
        verdict_fail(&own_node(worker)->reasons,
                     "its tasks could not close their endpoints, and were killed");
    stop_crews(worker, closed && sound);
}

static void break_down(struct worker *worker, const struct verdict *why, int64_t now_ns)
{
    struct node *node = own_node(worker);
    verdict_merge(&node->reasons, why);
    node->progress.broken_lanes |= UINT64_C(1) << worker->order.lane;
    begin_closing(worker, now_ns);
}

static void begin_round(struct worker *worker, int64_t now_ns)
{
    struct verdict why = {0};
    worker->peer_count = crew_find_peers(worker->roll, worker->peers);
    if (!worker->peer_count)
        return;
    watch_port(worker);
    worker->state = CREWS_WORKING;
    for (unsigned crew = 0; crew < CREWS && verdict_passed(&why); crew++)
        crew_start(&worker->crews[crew], worker->roll, &worker->report->plan, crew == CREW_PROBE,
                   worker->peers, worker->peer_count, &why);
    if (!verdict_passed(&why)) {
        break_down(worker, &why, now_ns);
        return;
    }
    worker->report->pool = pool_of(worker, CREW_LOAD);
    pool_of(worker, CREW_LOAD)->earlier_rtt = &worker->rtt;
    memset(&worker->report->stalls, 0, sizeof(worker->report->stalls));
}

static void enter_act(struct worker *worker, int64_t now_ns)
{
    struct pool *probe = pool_of(worker, CREW_PROBE), *load = pool_of(worker, CREW_LOAD);
    end_load(worker, now_ns);
    worker->entered_ns = now_ns;
    if (worker->order.act == ACT_PROBE) {
        pool_order(probe, PHASE_RUN);
    } else if (worker->order.act == ACT_LOAD) {
        if (worker->roll->options->cluster.under_load)
            pool_order_window(probe, WINDOW_LOADED);
        else
            pool_order(probe, PHASE_DRAIN);
        pool_order(load, PHASE_RUN);
        worker->loading = true;
    } else {
        for (unsigned crew = 0; crew < CREWS; crew++)
            pool_order(pool_of(worker, crew),
                       worker->order.act == ACT_GREET ? PHASE_GREET : PHASE_DRAIN);
    }
}

/* A window lasts its time, and then until every peer that is still there has been measured. */
static bool has_measured(struct worker *worker, enum window window, int64_t now_ns)
{
    const struct cluster_options *options = &worker->roll->options->cluster;
    bool loaded = window == WINDOW_LOADED, any = false;
    uint64_t length_ns = loaded ? worker->order.length_ns : options->round_ns / QUIET_SHARE;
    for (size_t i = 0; i < worker->peer_count; i++) {
        const struct peer_board *probed = &pool_peers(pool_of(worker, CREW_PROBE), 0)[i];
        any |= !worker->peers[i].dropped;
        if (worker->peers[i].dropped || !worker->peers[i].requested)
            continue;
        if (((!loaded || options->under_load) && probed->probes[window] < LEAST_PROBES) ||
            (loaded && !(crew_news(&worker->crews[CREW_LOAD], i).answers_per_s > 0)))
            return false;
    }
    return !any || now_ns - worker->entered_ns >= (int64_t)length_ns;
}

static bool have_reached(struct worker *worker, enum task_state state)
{
    return pool_reached(pool_of(worker, CREW_PROBE), state) &&
           pool_reached(pool_of(worker, CREW_LOAD), state);
}

static bool has_drained(struct worker *worker)
{
    if (!have_reached(worker, TASK_DRAINED))
        return false;
    drop_failed_peers(worker); /* a task may have drained by dropping one just now */
    for (size_t i = 0; i < worker->peer_count; i++)
        for (unsigned crew = 0; crew < CREWS; crew++)
            if (crew_news(&worker->crews[crew], i).held)
                return false;
    return true;
}

static bool has_finished_act(struct worker *worker, int64_t now_ns)
{
    switch (worker->order.act) {
    case ACT_BIND:
        return have_reached(worker, TASK_BOUND);
    case ACT_GREET:
        return pool_has_dialled(pool_of(worker, CREW_PROBE)) &&
               pool_has_dialled(pool_of(worker, CREW_LOAD));
    case ACT_PROBE:
        return has_measured(worker, WINDOW_QUIET, now_ns);
    case ACT_LOAD:
        if (worker->loading && has_measured(worker, WINDOW_LOADED, now_ns))
            end_load(worker, now_ns);
        return !worker->loading;
    default:
        if (!has_drained(worker))
            return false;
        add_round(worker, true);
        return true;
    }
}

static void read_notices(struct worker *worker, struct pool *pool)
{
    struct notice notice;
    for (unsigned i = 0; i < MAX_NOTICES_A_TURN && pool_next_notice(pool, &notice); i++) {
        if (notice.kind == NOTICE_FAULT)
            report_fault(worker->report, notice.text);
        else if (notice.kind == NOTICE_EVENT && worker->state == CREWS_WORKING)
            report_event(worker->report, &notice.event);
    }
}

static void check_crews(struct worker *worker, int64_t now_ns)
{
    struct verdict why;
    why.count = why.omitted = 0;
    for (unsigned crew = 0; crew < CREWS; crew++)
        pool_check(pool_of(worker, crew), now_ns, &why);
    if (why.count)
        break_down(worker, &why, now_ns);
    if (worker->state != CREWS_WORKING)
        return;
    drop_failed_peers(worker);
    const struct urds_path *path = pool_path(pool_of(worker, CREW_PROBE));
    if (path && !worker->path.transport)
        worker->path = *path;
    if (!worker->report->started && worker->order.act >= (path ? ACT_PROBE : ACT_LOAD))
        log_start(worker);
    if (worker->loading)
        report_stalls(worker->report, now_ns, false);
}

static void finish(struct worker *worker)
{
    struct report *report = worker->report;
    struct node *node = own_node(worker);
    struct sample sample = take_sample(worker);
    if (node->totalled)
        return;
    if (report->started)
        report_last_sample(report, &sample);
    health_finish(&report->health);
    health_log(&report->health, &report->json);
    health_judge(&report->health, &report->plan.limits, &node->reasons);
    report_check_log(report, &node->reasons);
    node->totals = worker->totals;
    node->totals.p99_ns = histogram_percentile(&worker->rtt, 99);
    node->totalled = true;
    worker->finished_ns = sample.time_ns;
}

static void trace_order(struct worker *worker)
{
    static const char *const acts[ACTS] = {"bind", "greet", "probe", "load", "drain", "finish"};
    const struct order *order = &worker->order;
    char text[HOSTS_MAX_NAME + 128];
    snprintf(text, sizeof(text), "%s: lap %" PRIu64 ", round %" PRIu64 "%s: %s",
             worker->roll->hosts.names[worker->roll->rank], order->lap + 1, order->round + 1,
             order->retest ? " again" : "", acts[order->act]);
    report_trace(worker->report, text);
}

static void follow_order(struct worker *worker, int64_t now_ns)
{
    const struct order *order = &worker->roll->order;
    bool new_step = order->step != worker->order.step || order->act == ACT_FINISH;
    if (order_serial(order) == order_serial(&worker->order))
        return;
    if (new_step && worker->state != CREWS_NONE) {
        if (worker->state != CREWS_CLOSING)
            begin_closing(worker, now_ns);
        return;
    }
    worker->order = *order;
    trace_order(worker);
    if (order->act == ACT_FINISH)
        finish(worker);
    else if (new_step)
        begin_round(worker, now_ns);
    else if (worker->state == CREWS_WORKING)
        enter_act(worker, now_ns);
}

int worker_turn(struct worker *worker, int64_t now_ns)
{
    struct report *report = worker->report;
    struct node *node = own_node(worker);
    for (unsigned crew = 0; crew < CREWS; crew++)
        read_notices(worker, pool_of(worker, crew));
    if (worker->state == CREWS_CLOSING)
        await_closing(worker, now_ns);
    else if (worker->state != CREWS_NONE)
        check_crews(worker, now_ns);
    follow_order(worker, now_ns);
    if (worker->state != CREWS_WORKING || has_finished_act(worker, now_ns))
        node->progress.done = order_serial(&worker->order);
    if (report->started && !node->totalled && now_ns >= report_next_row_ns(report)) {
        struct sample sample = take_sample(worker);
        report_row(report, &sample);
    }
    return worker->state == CREWS_CLOSING ? CLOSING_TURN_MS : TURN_MS;
}

void worker_stop(struct worker *worker)
{
    if (worker->state != CREWS_NONE) {
        begin_closing(worker, clock_now_ns());
        stop_crews(worker, false);
    }
    finish(worker);
}
