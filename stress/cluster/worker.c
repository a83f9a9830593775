#include "stress/cluster/worker.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "stress/cluster/outliers.h"
#include "stress/cluster/subnets.h"

#define TURN_MS 50
#define CLOSING_TURN_MS 5
#define CLOSE_TIMEOUT_NS (30 * NS_PER_S)
#define MAX_UPDATES_PER_TURN 1024U
#define QUIET_SHARE 4   /* the quiet fabric is probed for one part in this many of --round-time */
#define LEAST_PROBES 5U /* of each peer, for a median */

static struct cluster_node *own_node(const struct rank_worker *worker)
{
    return &worker->cluster->nodes[worker->cluster->rank];
}

static struct pool *pool_of(struct rank_worker *worker, unsigned task_group)
{
    return &worker->task_groups[task_group].pool;
}

void worker_init(struct rank_worker *worker, struct cluster_state *cluster,
                 struct run_report *report)
{
    worker->cluster = cluster;
    worker->report = report;
    worker->totals.drained = true;
    worker->no_pool.earlier_rtt = &worker->rtt;
    for (unsigned task_group = 0; task_group < TASK_GROUPS; task_group++)
        pool_of(worker, task_group)->update_fd = -1;
}

void worker_poll_fds(const struct rank_worker *worker, struct pollfd fds[TASK_GROUPS])
{
    for (unsigned task_group = 0; task_group < TASK_GROUPS; task_group++)
        fds[task_group] =
            (struct pollfd){.fd = worker->task_groups[task_group].pool.update_fd, .events = POLLIN};
}

/* Probes count only by their faults and breaks, so that requests are all of one size. */
static struct sample take_sample(struct rank_worker *worker)
{
    struct sample sample = {
        .time_ns = clock_now_ns(), .spare_ns = -1, .counts = worker->totals.counts};
    if (worker->state != TASKS_WORKING)
        return sample;
    struct counts load = pool_counts(pool_of(worker, TASKS_LOAD));
    struct counts probes = pool_counts(pool_of(worker, TASKS_PROBE));
    for (enum count count = 0; count < COUNTS; count++)
        sample.counts.of[count] += load.of[count] + (count >= COUNT_LOST ? probes.of[count] : 0);
    return sample;
}

static void watch_port(struct rank_worker *worker)
{
    struct run_report *report = worker->report;
    const struct node_port *port =
        subnets_port(worker->cluster, worker->command.subnet, worker->cluster->rank);
    struct urds_path path = {0};
    if (!port)
        return;
    const char *colon = strrchr(port->name, ':');
    snprintf(path.device, sizeof(path.device), "%.*s", (int)(colon - port->name), port->name);
    path.port = (uint8_t)strtoul(colon + 1, NULL, 10);
    health_watch(&report->health, &path);
}

static void log_start(struct rank_worker *worker)
{
    const struct cluster_state *cluster = worker->cluster;
    struct run_report *report = worker->report;
    numa_warning(pool_of(worker, TASKS_LOAD), report->numa);
    struct json_object *line =
        report_start_line(report, worker->path.transport ? &worker->path : NULL);
    jsonl_add_string(line, "host", cluster->hosts.names[cluster->rank]);
    jsonl_add_uint(line, "rank", cluster->rank);
    jsonl_add_uint(line, "ranks", cluster->hosts.count);
    jsonl_add_string(line, "pattern", pattern_name(cluster->options->cluster.pattern));
    jsonl_write(&report->json, line);
    health_log(&report->health, &report->json);
    struct sample sample = take_sample(worker);
    report_first_sample(report, &sample);
    report->started = true;
}

static void fail_pair(struct rank_worker *worker, const struct round_peer *peer, const char *error)
{
    struct cluster_state *cluster = worker->cluster;
    struct matrix_pair *pair =
        cluster_make_pair(cluster, worker->command.subnet, cluster->rank, peer->rank);
    if (!pair)
        return;
    cluster_fail_pair(cluster, cluster->rank, pair, error);
    pair->unsent = true;
}

static void drop_failed_peers(struct rank_worker *worker)
{
    for (size_t i = 0; i < worker->peer_count; i++) {
        struct round_peer *peer = &worker->peers[i];
        char rank_state = worker->cluster->command.rank_states[peer->rank];
        const char *error =
            task_group_peer_status(&worker->task_groups[TASKS_LOAD], i).failure
                ?: task_group_peer_status(&worker->task_groups[TASKS_PROBE], i).failure;
        if (peer->dropped || (!error && rank_state == RANK_OK))
            continue;
        peer->dropped = true;
        if (rank_state != RANK_OK)
            error = rank_state == RANK_BROKEN ? "the peer's tasks failed" : "the peer died";
        fail_pair(worker, peer, error);
        for (unsigned task_group = 0; task_group < TASK_GROUPS; task_group++)
            pool_abandon(pool_of(worker, task_group), i);
    }
}

static void end_load(struct rank_worker *worker, int64_t now_ns)
{
    bool requests = false;
    if (!worker->loading)
        return;
    worker->loading = false;
    for (size_t i = 0; i < worker->peer_count; i++) {
        worker->peers[i].answers_per_s =
            task_group_peer_status(&worker->task_groups[TASKS_LOAD], i).answers_per_s;
        requests |= worker->peers[i].requested;
    }
    if (requests) {
        worker->totals.measured_ns += (uint64_t)(now_ns - worker->entered_ns);
        worker->totals.measured_acks +=
            pool_counts(pool_of(worker, TASKS_LOAD)).of[COUNT_ACKS_RECEIVED];
    }
    report_stalls(worker->report, now_ns, true);
}

static float median_us(struct rank_worker *worker, size_t peer, enum probe_window window)
{
    const struct histogram *rtt = pool_probe_rtt(pool_of(worker, TASKS_PROBE), peer, window);
    return rtt->count ? (float)histogram_percentile(rtt, 50) / NS_PER_US : NAN;
}

/* Both ends see a link break, so only a pair's requesting end counts it. */
static void record_pair(struct rank_worker *worker, size_t index)
{
    struct cluster_state *cluster = worker->cluster;
    const struct round_peer *peer = &worker->peers[index];
    const struct plan *plan = &worker->report->plan;
    struct matrix_pair *pair =
        cluster_make_pair(cluster, worker->command.subnet, cluster->rank, peer->rank);
    if (!pair)
        return;
    double answers_per_s =
        peer->answers_per_s > 0
            ? peer->answers_per_s
            : task_group_peer_status(&worker->task_groups[TASKS_LOAD], index).answers_per_s;
    double bytes_per_s = answers_per_s * (double)(plan->request_size + plan_transfer_bytes(plan));
    float figures[METRICS] = {[METRIC_RTT] = median_us(worker, index, WINDOW_QUIET),
                              [METRIC_BANDWIDTH] = bytes_per_s > 0 ? (float)bytes_per_s : NAN,
                              [METRIC_LOADED_RTT] = median_us(worker, index, WINDOW_LOADED)};
    if (figures[METRIC_RTT] > 0 && (bytes_per_s > 0 || peer->dropped))
        outliers_add_test(pair, cluster, figures);
    for (unsigned task_group = 0; task_group < TASK_GROUPS && !peer->dropped; task_group++)
        pair->breaks +=
            (uint32_t)task_group_peer_status(&worker->task_groups[task_group], index).breaks;
    pair->unsent = true;
}

static void add_round(struct rank_worker *worker, bool drained)
{
    struct histogram rtt;
    for (size_t i = 0; drained && i < worker->peer_count; i++)
        if (worker->peers[i].requested)
            record_pair(worker, i);
    pool_rtt(pool_of(worker, TASKS_LOAD), &rtt);
    if (pool_of(worker, TASKS_LOAD)->earlier_rtt)
        worker->rtt = rtt;
    worker->report->pool = &worker->no_pool;
    worker->totals.counts = take_sample(worker).counts;
    worker->totals.drained &= drained;
    worker->state = TASKS_DRAINED;
}

static void begin_closing(struct rank_worker *worker, int64_t now_ns)
{
    if (worker->state == TASKS_WORKING) {
        end_load(worker, now_ns);
        add_round(worker, false);
    }
    for (unsigned task_group = 0; task_group < TASK_GROUPS; task_group++)
        pool_set_phase(pool_of(worker, task_group), PHASE_CLOSE);
    worker->state = TASKS_CLOSING;
    worker->entered_ns = now_ns;
}

/* How the tasks of a broken round end is only an echo of what broke it. */
static void stop_task_groups(struct rank_worker *worker, bool orderly)
{
    struct verdict why = {.count = !orderly};

    for (unsigned task_group = 0; task_group < TASK_GROUPS; task_group++)
        task_group_stop(&worker->task_groups[task_group], &why);
    if (orderly)
        verdict_merge(&own_node(worker)->reasons, &why);
    worker->state = TASKS_NONE;
}

static void await_closing(struct rank_worker *worker, int64_t now_ns)
{
    bool closed = pool_has_closed(pool_of(worker, TASKS_PROBE)) &&
                  pool_has_closed(pool_of(worker, TASKS_LOAD));
    bool working =
        cluster_is_working(worker->cluster, worker->command.subnet, worker->cluster->rank);
    if (!closed && working && now_ns - worker->entered_ns <= CLOSE_TIMEOUT_NS)
        return;
    if (!closed && working)
        verdict_fail(&own_node(worker)->reasons,
                     "its tasks could not close their endpoints, and were killed");
    stop_task_groups(worker, closed && working);
}

static void break_down(struct rank_worker *worker, const struct verdict *why, int64_t now_ns)
{
    struct cluster_node *node = own_node(worker);
    verdict_merge(&node->reasons, why);
    node->progress.broken_subnets |= UINT64_C(1) << worker->command.subnet;
    begin_closing(worker, now_ns);
}

static void begin_round(struct rank_worker *worker, int64_t now_ns)
{
    struct verdict why = {0};
    worker->peer_count = task_group_find_peers(worker->cluster, worker->peers);
    if (!worker->peer_count)
        return;
    watch_port(worker);
    worker->state = TASKS_WORKING;
    for (unsigned task_group = 0; task_group < TASK_GROUPS && verdict_passed(&why); task_group++)
        task_group_start(&worker->task_groups[task_group], worker->cluster, &worker->report->plan,
                         task_group == TASKS_PROBE, worker->peers, worker->peer_count, &why);
    if (!verdict_passed(&why)) {
        break_down(worker, &why, now_ns);
        return;
    }
    worker->report->pool = pool_of(worker, TASKS_LOAD);
    pool_of(worker, TASKS_LOAD)->earlier_rtt = &worker->rtt;
    memset(&worker->report->stalls, 0, sizeof(worker->report->stalls));
}

static void enter_phase(struct rank_worker *worker, int64_t now_ns)
{
    struct pool *probe = pool_of(worker, TASKS_PROBE), *load = pool_of(worker, TASKS_LOAD);
    end_load(worker, now_ns);
    worker->entered_ns = now_ns;
    if (worker->command.phase == ROUND_PROBE) {
        pool_set_phase(probe, PHASE_RUN);
    } else if (worker->command.phase == ROUND_LOAD) {
        if (worker->cluster->options->cluster.under_load)
            pool_set_window(probe, WINDOW_LOADED);
        else
            pool_set_phase(probe, PHASE_DRAIN);
        pool_set_phase(load, PHASE_RUN);
        worker->loading = true;
    } else {
        for (unsigned task_group = 0; task_group < TASK_GROUPS; task_group++)
            pool_set_phase(pool_of(worker, task_group),
                           worker->command.phase == ROUND_GREET ? PHASE_GREET : PHASE_DRAIN);
    }
}

/* A window lasts its time, and then until every peer that is still there has been measured. */
static bool has_measured(struct rank_worker *worker, enum probe_window window, int64_t now_ns)
{
    const struct cluster_options *options = &worker->cluster->options->cluster;
    bool loaded = window == WINDOW_LOADED, any = false;
    uint64_t length_ns = loaded ? worker->command.length_ns : options->round_ns / QUIET_SHARE;
    for (size_t i = 0; i < worker->peer_count; i++) {
        const struct peer_stats *probed = &pool_peer_stats(pool_of(worker, TASKS_PROBE), 0)[i];
        any |= !worker->peers[i].dropped;
        if (worker->peers[i].dropped || !worker->peers[i].requested)
            continue;
        if (((!loaded || options->under_load) && probed->probes[window] < LEAST_PROBES) ||
            (loaded &&
             !(task_group_peer_status(&worker->task_groups[TASKS_LOAD], i).answers_per_s > 0)))
            return false;
    }
    return !any || now_ns - worker->entered_ns >= (int64_t)length_ns;
}

static bool have_reached(struct rank_worker *worker, enum task_state state)
{
    return pool_reached(pool_of(worker, TASKS_PROBE), state) &&
           pool_reached(pool_of(worker, TASKS_LOAD), state);
}

static bool has_drained(struct rank_worker *worker)
{
    if (!have_reached(worker, TASK_DRAINED))
        return false;
    drop_failed_peers(worker); /* a task may have drained by dropping one just now */
    for (size_t i = 0; i < worker->peer_count; i++)
        for (unsigned task_group = 0; task_group < TASK_GROUPS; task_group++)
            if (task_group_peer_status(&worker->task_groups[task_group], i).held)
                return false;
    return true;
}

static bool has_finished_phase(struct rank_worker *worker, int64_t now_ns)
{
    switch (worker->command.phase) {
    case ROUND_BIND:
        return have_reached(worker, TASK_BOUND);
    case ROUND_GREET:
        return pool_has_dialled(pool_of(worker, TASKS_PROBE)) &&
               pool_has_dialled(pool_of(worker, TASKS_LOAD));
    case ROUND_PROBE:
        return has_measured(worker, WINDOW_QUIET, now_ns);
    case ROUND_LOAD:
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

static void read_updates(struct rank_worker *worker, struct pool *pool)
{
    struct task_update update;
    for (unsigned i = 0; i < MAX_UPDATES_PER_TURN && pool_next_update(pool, &update); i++) {
        if (update.kind == UPDATE_FAULT)
            report_fault(worker->report, update.text);
        else if (update.kind == UPDATE_EVENT && worker->state == TASKS_WORKING)
            report_event(worker->report, &update.event);
    }
}

static void check_task_groups(struct rank_worker *worker, int64_t now_ns)
{
    struct verdict why;
    why.count = why.omitted = 0;
    for (unsigned task_group = 0; task_group < TASK_GROUPS; task_group++)
        pool_check(pool_of(worker, task_group), now_ns, &why);
    if (why.count)
        break_down(worker, &why, now_ns);
    if (worker->state != TASKS_WORKING)
        return;
    drop_failed_peers(worker);
    const struct urds_path *path = pool_path(pool_of(worker, TASKS_PROBE));
    if (path && !worker->path.transport)
        worker->path = *path;
    if (!worker->report->started && worker->command.phase >= (path ? ROUND_PROBE : ROUND_LOAD))
        log_start(worker);
    if (worker->loading)
        report_stalls(worker->report, now_ns, false);
}

static void finish(struct rank_worker *worker)
{
    struct run_report *report = worker->report;
    struct cluster_node *node = own_node(worker);
    struct sample sample = take_sample(worker);
    if (node->totalled)
        return;
    if (report->started)
        report_last_sample(report, &sample);
    health_finish(&report->health);
    health_log(&report->health, &report->json);
    health_judge(&report->health, &report->plan.limits, &node->reasons);
    health_find(&report->health, &report->plan.limits,
                worker->cluster->hosts.names[worker->cluster->rank], &node->port_faults);
    report_check_log(report, &node->reasons);
    node->totals = worker->totals;
    node->totals.p99_ns = histogram_percentile(&worker->rtt, 99);
    node->totalled = true;
    worker->finished_ns = sample.time_ns;
}

static void trace_command(struct rank_worker *worker)
{
    static const char *const phases[ROUND_PHASES] = {"bind", "greet", "probe",
                                                     "load", "drain", "finish"};
    const struct command *command = &worker->command;
    char text[HOSTS_MAX_NAME + 128];
    snprintf(text, sizeof(text), "%s: lap %" PRIu64 ", round %" PRIu64 "%s: %s",
             worker->cluster->hosts.names[worker->cluster->rank], command->lap + 1,
             command->round + 1, command->retest ? " again" : "", phases[command->phase]);
    report_trace(worker->report, text);
}

static void follow_command(struct rank_worker *worker, int64_t now_ns)
{
    const struct command *command = &worker->cluster->command;
    bool new_step = command->step != worker->command.step || command->phase == ROUND_FINISH;
    if (command_serial(command) == command_serial(&worker->command))
        return;
    if (new_step && worker->state != TASKS_NONE) {
        if (worker->state != TASKS_CLOSING)
            begin_closing(worker, now_ns);
        return;
    }
    worker->command = *command;
    trace_command(worker);
    if (command->phase == ROUND_FINISH)
        finish(worker);
    else if (new_step)
        begin_round(worker, now_ns);
    else if (worker->state == TASKS_WORKING)
        enter_phase(worker, now_ns);
}

int worker_turn(struct rank_worker *worker, int64_t now_ns)
{
    struct run_report *report = worker->report;
    struct cluster_node *node = own_node(worker);
    for (unsigned task_group = 0; task_group < TASK_GROUPS; task_group++)
        read_updates(worker, pool_of(worker, task_group));
    if (worker->state == TASKS_CLOSING)
        await_closing(worker, now_ns);
    else if (worker->state != TASKS_NONE)
        check_task_groups(worker, now_ns);
    follow_command(worker, now_ns);
    if (worker->state != TASKS_WORKING || has_finished_phase(worker, now_ns))
        node->progress.done = command_serial(&worker->command);
    if (report->started && !node->totalled && now_ns >= report_next_row_ns(report)) {
        struct sample sample = take_sample(worker);
        report_row(report, &sample);
    }
    return worker->state == TASKS_CLOSING ? CLOSING_TURN_MS : TURN_MS;
}

void worker_stop(struct rank_worker *worker)
{
    if (worker->state != TASKS_NONE) {
        begin_closing(worker, clock_now_ns());
        stop_task_groups(worker, false);
    }
    finish(worker);
}
