#include "stress/cluster/worker.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "stress/cluster/subnets.h"
#include "stress/cluster/task_count.h"

#define TURN_MS 50
#define CLOSING_TURN_MS 5
#define CLOSE_TIMEOUT_NS (30 * NS_PER_S)
#define MAX_UPDATES_PER_TURN 1024U

static struct cluster_node *own_node(const struct rank_worker *worker)
{
    return &worker->cluster->nodes[worker->cluster->rank];
}

static struct pool *pool_of(struct rank_worker *worker, enum task_role role)
{
    return &worker->task_groups[role].pool;
}

void worker_init(struct rank_worker *worker, struct cluster_state *cluster,
                 struct run_report *report)
{
    worker->cluster = worker->meter.cluster = cluster;
    worker->report = worker->meter.report = report;
    worker->meter.command = &worker->command;
    worker->meter.groups = worker->task_groups;
    worker->retry.group = &worker->task_groups[TASKS_RETRY];
    worker->totals.drained = true;
    worker->no_pool.earlier_rtt = &worker->rtt;
    for (enum task_role role = 0; role < TASK_GROUPS; role++)
        pool_of(worker, role)->update_fd = -1;
}

void worker_poll_fds(const struct rank_worker *worker, struct pollfd fds[TASK_GROUPS])
{
    for (enum task_role role = 0; role < TASK_GROUPS; role++)
        fds[role] =
            (struct pollfd){.fd = worker->task_groups[role].pool.update_fd, .events = POLLIN};
}

/* Whether the tasks have counts that are not yet in the totals. */
static bool has_live_tasks(const struct rank_worker *worker)
{
    return worker->state == TASKS_WORKING || worker->state == TASKS_PAUSED ||
           worker->state == TASKS_DRAINING;
}

static void set_phase(struct rank_worker *worker, enum task_phase phase)
{
    pool_set_phase(pool_of(worker, TASKS_PROBE), phase);
    pool_set_phase(pool_of(worker, TASKS_LOAD), phase);
}

/* Probes count only by their faults and breaks, so that requests are all of one size. */
static struct sample take_sample(struct rank_worker *worker)
{
    struct sample sample = {
        .time_ns = clock_now_ns(), .spare_ns = -1, .counts = worker->totals.counts};
    if (!has_live_tasks(worker))
        return sample;
    struct counts load = pool_counts(pool_of(worker, TASKS_LOAD));
    struct counts probes = pool_counts(pool_of(worker, TASKS_PROBE));
    for (enum count count = 0; count < COUNTS; count++)
        sample.counts.of[count] += load.of[count] + (count >= COUNT_LOST ? probes.of[count] : 0);
    return sample;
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

/* A follow-up is no part of the load that the user asked for, so it stays out of its figures. */
static bool is_of_pattern(const struct rank_worker *worker)
{
    return worker->command.follow_up.kind == ROUND_OF_PATTERN;
}

static void end_load(struct rank_worker *worker, int64_t now_ns)
{
    if (!worker->loading)
        return;
    worker->loading = false;
    loss_probes_set_sending(&worker->meter.loss_probes, false);
    if (meter_end_load(&worker->meter, now_ns) && is_of_pattern(worker)) {
        worker->totals.measured_ns += (uint64_t)(now_ns - worker->entered_ns);
        worker->totals.measured_acks +=
            pool_counts(pool_of(worker, TASKS_LOAD)).of[COUNT_ACKS_RECEIVED] - worker->earlier_acks;
    }
    report_stalls(worker->report, now_ns, true);
}

static void add_to_totals(struct rank_worker *worker, bool drained)
{
    struct histogram rtt;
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
    if (has_live_tasks(worker)) {
        end_load(worker, now_ns);
        add_to_totals(worker, false);
    }
    set_phase(worker, PHASE_CLOSE);
    loss_probes_end(&worker->meter.loss_probes);
    worker->state = TASKS_CLOSING;
    worker->entered_ns = now_ns;
}

/* Once a round has failed, further failures of its tasks are only consequences. */
static void stop_task_groups(struct rank_worker *worker, bool orderly)
{
    struct verdict why = {.count = !orderly};

    for (unsigned task_group = 0; task_group <= TASKS_LOAD; task_group++)
        task_group_stop(&worker->task_groups[task_group], &why);
    loss_probes_stop(&worker->meter.loss_probes);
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
    struct task_group_spec spec = {.subnet = worker->command.subnet,
                                   .plan = &worker->report->plan,
                                   .peers = worker->meter.peers};
    if (!meter_find_peers(&worker->meter))
        return;
    subnets_watch_port(worker->cluster, worker->command.subnet, &worker->report->health);
    worker->state = TASKS_WORKING;
    spec.count = worker->meter.count;
    if (worker->command.follow_up.enabled && worker->command.follow_up.kind != ROUND_OF_CHECK)
        loss_probes_start(&worker->meter.loss_probes, worker->cluster, spec.subnet, spec.plan,
                          spec.peers, spec.count);
    for (spec.role = TASKS_PROBE; spec.role <= TASKS_LOAD && verdict_passed(&why); spec.role++)
        task_group_start(&worker->task_groups[spec.role], worker->cluster, &spec, &why);
    if (!verdict_passed(&why)) {
        break_down(worker, &why, now_ns);
        return;
    }
    if (is_of_pattern(worker)) {
        worker->report->pool = pool_of(worker, TASKS_LOAD);
        pool_of(worker, TASKS_LOAD)->earlier_rtt = &worker->rtt;
    }
}

static void enter_phase(struct rank_worker *worker, int64_t now_ns)
{
    const struct command *command = &worker->command;
    end_load(worker, now_ns);
    worker->entered_ns = now_ns;
    meter_enter_phase(&worker->meter, now_ns);
    meter_watch_peers(&worker->meter, now_ns);
    if (command->phase == ROUND_GREET && !command->follow_up.resumes) {
        set_phase(worker, PHASE_GREET);
    } else if (command->phase == ROUND_PROBE) {
        pool_set_phase(pool_of(worker, TASKS_PROBE), PHASE_RUN);
    } else if (command->phase == ROUND_LOAD) {
        worker->earlier_acks = pool_counts(pool_of(worker, TASKS_LOAD)).of[COUNT_ACKS_RECEIVED];
        memset(&worker->report->stalls, 0, sizeof(worker->report->stalls));
        pool_set_phase(pool_of(worker, TASKS_LOAD), PHASE_RUN);
        loss_probes_set_sending(&worker->meter.loss_probes, true);
        worker->loading = true;
    } else if (command->phase == ROUND_DRAIN) {
        set_phase(worker, command->follow_up.pauses ? PHASE_PAUSE : PHASE_DRAIN);
    }
}

static bool have_reached(struct rank_worker *worker, enum task_state state)
{
    return pool_reached(pool_of(worker, TASKS_PROBE), state) &&
           pool_reached(pool_of(worker, TASKS_LOAD), state);
}

/* Whether the tasks have paused or drained, and have nothing more to say of any peer. */
static bool have_settled(struct rank_worker *worker, bool pausing, int64_t now_ns)
{
    if (pausing ? !pool_has_paused(pool_of(worker, TASKS_PROBE)) ||
                      !pool_has_paused(pool_of(worker, TASKS_LOAD))
                : !have_reached(worker, TASK_DRAINED))
        return false;
    meter_watch_peers(&worker->meter, now_ns); /* a task may have dropped one just now */
    return meter_has_let_go(&worker->meter);
}

static bool end_round(struct rank_worker *worker, int64_t now_ns)
{
    bool pausing = worker->command.follow_up.pauses;
    if (!have_settled(worker, pausing, now_ns))
        return false;
    meter_report(&worker->meter, now_ns);
    if (pausing)
        worker->state = TASKS_PAUSED;
    else
        add_to_totals(worker, true);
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
        return meter_has_measured(&worker->meter, WINDOW_QUIET, now_ns);
    case ROUND_LOAD:
        if (worker->loading && meter_has_measured(&worker->meter, WINDOW_LOADED, now_ns))
            end_load(worker, now_ns);
        return !worker->loading;
    default:
        return end_round(worker, now_ns);
    }
}

static void read_updates(struct rank_worker *worker, struct pool *pool)
{
    struct task_update update;
    for (unsigned i = 0; i < MAX_UPDATES_PER_TURN && pool_next_update(pool, &update); i++) {
        if (update.kind == UPDATE_FAULT)
            report_fault(worker->report, update.text);
        else if (update.kind == UPDATE_EVENT && has_live_tasks(worker))
            report_event(worker->report, &update.event);
    }
}

static void check_task_groups(struct rank_worker *worker, int64_t now_ns)
{
    struct verdict why;
    why.count = why.omitted = 0;
    for (unsigned task_group = 0; task_group <= TASKS_LOAD; task_group++)
        pool_check(pool_of(worker, task_group), now_ns, &why);
    if (why.count)
        break_down(worker, &why, now_ns);
    if (!has_live_tasks(worker))
        return;
    meter_watch_peers(&worker->meter, now_ns);
    const struct urds_path *path = pool_path(pool_of(worker, TASKS_PROBE));
    if (path && !worker->path.transport)
        worker->path = *path;
    if (!worker->report->started && worker->command.phase >= (path ? ROUND_PROBE : ROUND_LOAD))
        log_start(worker);
    if (worker->loading)
        report_stalls(worker->report, now_ns, false);
    else if (worker->command.phase <= ROUND_GREET && !worker->report->started)
        report_linking(worker->report, pool_of(worker, TASKS_LOAD), now_ns);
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

/* Takes the last round's tasks a step towards their end. Returns whether their ports are free. */
static bool end_tasks(struct rank_worker *worker, int64_t now_ns)
{
    if (worker->state == TASKS_PAUSED) {
        set_phase(worker, PHASE_DRAIN);
        worker->state = TASKS_DRAINING;
    }
    if (worker->state == TASKS_DRAINING && have_settled(worker, false, now_ns))
        add_to_totals(worker, true);
    if (worker->state == TASKS_WORKING || worker->state == TASKS_DRAINED)
        begin_closing(worker, now_ns);
    size_t rank = worker->cluster->rank;
    return worker->state == TASKS_NONE &&
           (worker->cluster->command.rank_states[rank] == RANK_ASIDE ||
            !retry_holds_probe_port(&worker->retry, rank));
}

static void follow_command(struct rank_worker *worker, int64_t now_ns)
{
    const struct command *command = &worker->cluster->command;
    bool new_step = command->step != worker->command.step || command->phase == ROUND_FINISH;
    bool resumes = new_step && command->follow_up.resumes && worker->state == TASKS_PAUSED;
    if (command_serial(command) == command_serial(&worker->command))
        return;
    bool sides_ended = !new_step || together_end(&worker->together, &worker->totals, now_ns);
    if ((new_step && !resumes && !end_tasks(worker, now_ns)) || !sides_ended ||
        (new_step && !rank_paths_turn(&worker->paths, worker->cluster)))
        return;
    worker->command = *command;
    trace_command(worker);
    if (command->phase == ROUND_FINISH)
        finish(worker);
    else if (resumes)
        worker->state = TASKS_WORKING;
    else if (new_step && !command->follow_up.resumes)
        begin_round(worker, now_ns);
    else if (worker->state == TASKS_WORKING)
        enter_phase(worker, now_ns);
}

/* Follow-ups and --paths can take minutes after the pattern's rounds, so the user is told of them.
 * A leader that has surveyed its own paths still waits for those of the other ranks. */
static void report_progress(struct rank_worker *worker, int64_t now_ns)
{
    struct run_report *report = worker->report;
    bool has_rows = report->started && !own_node(worker)->totalled;
    if (worker->paths.has_begun)
        report->activity = PATH_SURVEY_ACTIVITY;
    else
        report->activity = worker->command.retest ? "follow-up tests" : NULL;
    if (has_rows && now_ns >= report_next_row_ns(report)) {
        struct sample sample = take_sample(worker);
        report_row(report, &sample);
    } else if (!has_rows && worker->paths.has_begun) {
        report_waiting(report, report->activity, now_ns);
    }
}

int worker_turn(struct rank_worker *worker, int64_t now_ns)
{
    struct run_report *report = worker->report;
    struct cluster_node *node = own_node(worker);
    for (unsigned task_group = 0; task_group <= TASKS_LOAD; task_group++)
        read_updates(worker, pool_of(worker, task_group));
    if (worker->state == TASKS_CLOSING)
        await_closing(worker, now_ns);
    else if (worker->state != TASKS_NONE)
        check_task_groups(worker, now_ns);
    task_count_apply(&report->plan, worker->cluster->command.tasks);
    follow_command(worker, now_ns);
    retry_turn(&worker->retry, worker->cluster, &report->plan, worker->state != TASKS_NONE, now_ns);
    bool sides_finished =
        together_turn(&worker->together, worker->cluster, &worker->command, report, now_ns);
    if ((worker->state != TASKS_WORKING || has_finished_phase(worker, now_ns)) && sides_finished)
        node->progress.done = command_serial(&worker->command);
    report_progress(worker, now_ns);
    return worker->state == TASKS_CLOSING || worker->retry.state == RETRY_CLOSING ? CLOSING_TURN_MS
                                                                                  : TURN_MS;
}

void worker_stop(struct rank_worker *worker)
{
    retry_stop(&worker->retry);
    together_stop(&worker->together);
    if (worker->state != TASKS_NONE) {
        begin_closing(worker, clock_now_ns());
        stop_task_groups(worker, false);
    }
    finish(worker);
}
