/* A session's set-up, main loop and tear-down. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "stress/control/transport_choice.h"
#include "stress/pair/state.h"
#include "stress/plan/address.h"

#define TURN_NS (50 * NS_PER_MS)
#define FAILED_LINGER_NS NS_PER_S
#define MAX_UPDATES_PER_TURN 1024U

static void describe_side(struct run_side *side, const struct stock_block *block, bool active)
{
    char host[URDS_ADDR_TEXT];
    snprintf(side->name, sizeof(side->name), "the %s side (%s)", active ? "active" : "passive",
             urds_addr_host(active ? &block->active : &block->passive, host));
    memcpy(side->host, host, sizeof(host));
    side->requests = active || !block->plan.one_way;
}

static struct urds_addr task_address(const struct stock_block *block, bool active, uint64_t task)
{
    return active ? address_with_port(&block->active, block->plan.active_port + 1 + task)
                  : address_with_port(&block->passive, block->plan.port + 1 + task);
}

static void describe_tasks(struct pair_session *session)
{
    const struct stock_block *block = &session->control->block;
    const struct pair_settings *options = session->options;
    for (uint64_t i = 0; i < plan_fan_out(&block->plan); i++)
        session->remotes[i] =
            (struct remote_spec){.addr = task_address(block, !session->active, i),
                                 .requested = session->outcome.sides[OWN_SIDE].requests,
                                 .served = session->outcome.sides[PEER_SIDE].requests,
                                 .dialled = session->active};
    session->setup = (struct task_setup){.plan = session->plan,
                                         .endpoint = options->endpoint,
                                         .cpus = &options->cpus,
                                         .remotes = session->remotes,
                                         .remote_count = plan_fan_out(&block->plan),
                                         .outlier_us = options->outlier_us,
                                         .cancel_sent_to = options->cancel_sent_to,
                                         .quiet = !session->report->text};
    session->setup.endpoint.local = task_address(block, session->active, 0);
    transport_apply(&session->setup.endpoint, &session->remotes[0].addr, session->plan);
}

/* If the sides share an address, only one opens the socket, or --reset would reset each link
 * twice. */
static void open_reset_socket(struct pair_session *session)
{
    const struct stock_block *block = &session->control->block;
    struct urds_addr local = address_with_port(&session->setup.endpoint.local, block->plan.port);
    session->reset_socket.fd = -1;
    if (session->active || !address_same_host(&block->active, &block->passive))
        reset_socket_open(&session->reset_socket, &local, &session->remotes[0].addr,
                          block->plan.tos);
}

static void set_priority(struct pair_session *session, int policy)
{
    struct sched_param priority = {.sched_priority = policy == SCHED_RR};
    if (session->plan->realtime && sched_setscheduler(0, policy, &priority) < 0)
        verdict_fail(&session->own.failures,
                     "-R needs CAP_SYS_NICE or a real-time limit (ulimit -r), errno: %d (%s)",
                     errno, strerror(errno));
}

static void set_up(struct pair_session *session)
{
    session->report->run_id = session->plan->run_id;
    session->report->run_began_ns = clock_now_ns();
    describe_side(&session->outcome.sides[OWN_SIDE], &session->control->block, session->active);
    describe_side(&session->outcome.sides[PEER_SIDE], &session->control->block, !session->active);
    describe_tasks(session);
    session->outcome.stock_peer = session->plan->stock;
    if (session->options->report_cpu &&
        cpu_spinners_start(&session->spinners, &session->own.failures))
        report_line(session->report, "started %u cycle soaking processes\n",
                    session->spinners.count);
    report_plan(session->report, session->plan);
    session_paths_open(session);
    pool_start(&session->pool, &session->setup, &session->own.failures);
    session->report->pool = &session->pool;
    session->report->length_ns = (int64_t)session->plan->planned_ns;
    open_reset_socket(session);
    set_priority(session, SCHED_RR);
    session->control->heard_ns = session->progressed_ns = clock_now_ns();
}

static void follow_break(struct own_break *seen, const struct urds_event *event, int64_t now_ns)
{
    if (event_is_local_break(event))
        *seen = (struct own_break){.event = *event, .time_ns = now_ns};
    else if (event->type == URDS_EVENT_LINK_UP && address_equal(&event->peer, &seen->event.peer) &&
             address_equal(&event->local, &seen->event.local))
        seen->recovered = true;
}

static void read_updates(struct pair_session *session)
{
    struct task_update update;
    for (unsigned i = 0; i < MAX_UPDATES_PER_TURN && pool_next_update(&session->pool, &update);
         i++) {
        if (update.kind == UPDATE_FAULT)
            report_fault(session->report, update.text);
        if (update.kind != UPDATE_EVENT)
            continue;
        if (update.event.type == URDS_EVENT_LINK_DOWN)
            session->last_link_failure = update.event;
        follow_break(&session->own_break, &update.event, session->now_ns);
        report_event(session->report, &update.event);
    }
}

/* Failures after the first are only its consequences, and those after the totals were taken concern
 * no message. Neither kind is reported. */
static void check_tasks(struct pair_session *session)
{
    struct verdict ignored;
    verdict_clear(&ignored);
    bool counted = !session->failed_ns && session->own.stage < STAGE_TOTALLED;
    pool_check(&session->pool, session->now_ns, counted ? &session->own.failures : &ignored);
    session->counts = pool_counts(&session->pool);
}

static int64_t run_end_ns(const struct pair_session *session, uint64_t length_ns)
{
    return length_ns ? session->outcome.first.time_ns + (int64_t)length_ns : INT64_MAX;
}

static void abort_run(struct pair_session *session)
{
    verdict_fail(&session->outcome.verdict, "--abort-after ended the run");
    session->outcome.cut_short = true;
    report_summary_line(session->report, &session->outcome);
    signal(SIGALRM, SIG_DFL);
    raise(SIGALRM);
}

static void monitor_run(struct pair_session *session)
{
    if (session->now_ns >= report_next_row_ns(session->report)) {
        struct sample sample = session_sample(session);
        report_row(session->report, &sample);
    }
    report_stalls(session->report, session->now_ns, false);
    if (session->now_ns >= run_end_ns(session, session->options->abort_after_s * NS_PER_S))
        abort_run(session);
    reset_socket_serve(&session->reset_socket, &session->pool);
}

static void sleep_until_needed(struct pair_session *session)
{
    struct pollfd fds[CONTROL_FDS + 2];
    nfds_t count = control_poll_fds(session->control, fds);
    int64_t now_ns = clock_now_ns(), until_ns = now_ns + TURN_NS;
    fds[count++] = (struct pollfd){.fd = session->pool.update_fd, .events = POLLIN};
    if (session->own.stage == STAGE_RUNNING) {
        fds[count++] =
            (struct pollfd){.fd = reset_socket_fd(&session->reset_socket), .events = POLLIN};
        until_ns = MIN(until_ns, report_next_row_ns(session->report));
        if (session->active)
            until_ns = MIN(until_ns, run_end_ns(session, session->options->duration_ns));
    }
    ppoll(fds, count, &(struct timespec){.tv_nsec = MAX(until_ns - now_ns, 0)}, NULL);
}

/* The peer cannot pass without this side's verdict, so a side that is done stays until the peer is
 * done too, has left, or has been out of reach for too long. */
static bool is_over(const struct pair_session *session)
{
    const struct control *control = session->control;
    if (session->own.stage < STAGE_DONE)
        return session->abandoned;
    int64_t linger_ns = session->own.passed ? session_control_limit_ns(session) : FAILED_LINGER_NS;
    return control->peer.stage == STAGE_DONE || control->peer_gone || control->refused ||
           control->next_run_waits || session->plan->stock ||
           session->now_ns - session->stage_ns > linger_ns;
}

static void take_turn(struct pair_session *session)
{
    struct control *control = session->control;
    uint32_t failures = session->own.failures.count;
    session->now_ns = clock_now_ns();
    control_receive(control, session->now_ns, &session->own.failures);
    read_updates(session);
    check_tasks(session);
    bool changed = session_paths_turn(session);
    session_check_deadlines(session);
    while (session_advance(session))
        changed = true;
    if (session->own.stage == STAGE_RUNNING)
        monitor_run(session);
    else if (session->own.stage == STAGE_LINKED && session->plan->paths)
        report_waiting(session->report, PATH_SURVEY_ACTIVITY, session->now_ns);
    else if (session->own.stage < STAGE_RUNNING)
        report_linking(session->report, &session->pool, session->now_ns);
    if (!is_over(session))
        control_reconnect(control, session->now_ns);
    control_send_status(control, &session->own, changed || session->own.failures.count != failures,
                        session->now_ns);
}

int session_run(const struct pair_settings *options, struct control *control,
                struct run_report *report)
{
    struct pair_session session = {.options = options,
                                   .plan = &control->block.plan,
                                   .control = control,
                                   .report = report,
                                   .active = !control->listener};
    set_up(&session);
    for (take_turn(&session); !is_over(&session); take_turn(&session))
        sleep_until_needed(&session);
    session_conclude(&session);

    set_priority(&session, SCHED_OTHER);
    channel_close(&control->channel, 0);
    reset_socket_close(&session.reset_socket);
    path_survey_stop(&session.survey);
    cpu_spinners_stop(&session.spinners);
    unsigned killed = pool_stop(&session.pool, &session.outcome.verdict);
    if (killed && verdict_passed(&session.outcome.verdict))
        report_slow_close(report, killed);
    report->pool = NULL;
    if (!report->health.finished)
        session_check_ports(&session, &session.outcome.verdict);
    report_check_log(report, &session.outcome.verdict);
    int status = report_outcome(report, &session.outcome);
    report->run_id = 0;
    health_free(&report->health);
    path_verdict_free(&session.paths);
    return status;
}
