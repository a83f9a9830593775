/* The stages of a session, which the two sides go through together.
 *
 *   Stage      It is left when
 *   binding    every task has its endpoint
 *   bound      the peer is bound
 *   linking    every task has greeted every remote task
 *   linked     the peer is linked; with --paths, each side has the flows of both
 *   running    the time is up, a signal comes, the peer drains, or either side fails
 *   draining   every task has accounted for every message
 *   drained    the peer is drained
 *   totalled   the peer's totals have come
 *   judged     the peer's verdict has come; without it the run fails
 *   done       the peer is done, gone or silent for too long; only then do endpoints close
 *
 * deadlines.c limits each wait. */
#include <sys/param.h>

#include "common/cli/signals.h"
#include "stress/pair/state.h"

#define FAILED_DRAIN_NS (1500 * NS_PER_MS)
#define BREAK_MARGIN_NS (2 * NS_PER_S)

struct sample session_sample(const struct pair_session *session)
{
    return (struct sample){
        .time_ns = clock_now_ns(),
        .spare_ns = session->spinners.count ? cpu_spinners_spare_ns(&session->spinners) : -1,
        .counts = pool_counts(&session->pool)};
}

static uint64_t work_of(const struct pair_session *session, unsigned task)
{
    bool requests = session->outcome.sides[OWN_SIDE].requests;
    return pool_task_count(&session->pool, task, requests ? COUNT_ACKS_RECEIVED : COUNT_ACKS_SENT);
}

/* The first reading is taken before the traffic starts, so that a slow one cannot look like an
 * outage. */
static void watch_port(struct pair_session *session)
{
    struct run_report *report = session->report;
    session_read_port(session);
    if (health_is_judged(&session->plan->limits) || jsonl_enabled(&report->json) || report->details)
        health_watch(&report->health, pool_path(&session->pool));
}

void session_check_ports(struct pair_session *session, struct verdict *verdict)
{
    struct run_report *report = session->report;
    health_finish(&report->health);
    health_log(&report->health, &report->json);
    health_judge(&report->health, &session->plan->limits, verdict);
}

static void start_requests(struct pair_session *session)
{
    numa_warning(&session->pool, session->report->numa);
    for (unsigned i = 0; i < session->pool.count; i++)
        session->burn_in[i] = work_of(session, i);
    report_start(session->report, pool_path(&session->pool));
    session->outcome.first = session_sample(session);
    pool_set_phase(&session->pool, PHASE_RUN);
    report_first_sample(session->report, &session->outcome.first);
}

static void stop_requests(struct pair_session *session)
{
    struct outcome *outcome = &session->outcome;
    outcome->last = session_sample(session);
    outcome->slowest_task = UINT64_MAX;
    for (unsigned i = 0; i < session->pool.count; i++) {
        uint64_t done = work_of(session, i) - session->burn_in[i];
        outcome->slowest_task = MIN(outcome->slowest_task, done);
        outcome->fastest_task = MAX(outcome->fastest_task, done);
    }
    session->own.stop_cause = report_stop_cause(session->report);
    if (signals_stop_requested())
        pool_note_interrupt(&session->pool);
    pool_set_phase(&session->pool, PHASE_DRAIN);
    report_stalls(session->report, outcome->last.time_ns, true);
    report_last_sample(session->report, &outcome->last);
    reset_socket_close(&session->reset_socket);
}

/* Adds this side's own link failure to a failed run. The peer may have given up first, but an
 * operator at either end needs this end's device and status. A link that came back still counts if
 * the break is recent, because on a path that drops only large packets, a link returns and then
 * fails again. */
static void add_own_break(struct pair_session *session)
{
    char text[URDS_EVENT_TEXT];
    struct verdict *failures = &session->own.failures;
    const struct own_break *seen = &session->own_break;
    int64_t recent_ns = limits_outage_ns(&session->plan->limits) + BREAK_MARGIN_NS;
    if (!session->failed_ns || !seen->event.type ||
        (seen->recovered && session->failed_ns - seen->time_ns > recent_ns))
        return;
    if (!verdict_count_of(failures, REASON_LOCAL_BREAK))
        verdict_fail_as(failures, REASON_LOCAL_BREAK, "%s", urds_event_text(&seen->event, text));
}

static void take_totals(struct pair_session *session)
{
    struct outcome *outcome = &session->outcome;
    const struct urds_path *path = pool_path(&session->pool);
    bool drained = pool_reached(&session->pool, TASK_DRAINED);
    if (path)
        outcome->path = *path;
    pool_rtt(&session->pool, &outcome->rtt);
    outcome->sides[OWN_SIDE].totals = session->own.totals = (struct totals){
        .counts = pool_counts(&session->pool),
        .measured_ns = (uint64_t)(outcome->last.time_ns - outcome->first.time_ns),
        .measured_acks = outcome->last.counts.of[COUNT_ACKS_RECEIVED] -
                         outcome->first.counts.of[COUNT_ACKS_RECEIVED],
        .p99_ns = histogram_percentile(&outcome->rtt, 99),
        .drained = drained,
    };
    outcome->side_count = 1;
    /* What could change the verdict must reach the peer with the totals. */
    add_own_break(session);
    session_measure_port(session);
    if (health_is_judged(&session->plan->limits) && !session->failed_ns)
        session_check_ports(session, &session->own.failures);
}

/* The active side keeps the time, so both sides go by its measure, and agree. A peer that gives no
 * cause is an older build or the stock tool. */
static void judge_length(struct pair_session *session)
{
    struct outcome *outcome = &session->outcome;
    uint64_t own_cause = session->own.stop_cause, peer_cause = session->control->peer.stop_cause;
    bool stock_goes_on = session->plan->stock && session->control->peer.stage < STAGE_DRAINING;
    bool timed_here = session->active || (stock_goes_on && own_cause);
    if (!timed_here && outcome->side_count < 2)
        return;
    uint64_t lasted_ns = outcome->sides[timed_here ? OWN_SIDE : PEER_SIDE].totals.measured_ns;
    if (lasted_ns >= session->plan->planned_ns)
        return;
    bool stopped_here = own_cause && (session->active || !peer_cause);
    stop_fail_early(&outcome->verdict, outcome->sides[stopped_here ? OWN_SIDE : PEER_SIDE].name,
                    stopped_here ? own_cause : peer_cause, lasted_ns, session->plan->planned_ns);
}

static void judge(struct pair_session *session)
{
    struct outcome *outcome = &session->outcome;
    const struct side_status *peer = &session->control->peer;
    struct verdict *verdict = &outcome->verdict;
    if (peer->stage >= STAGE_TOTALLED) {
        outcome->sides[PEER_SIDE].totals = peer->totals;
        outcome->side_count = 2;
    }
    verdict_merge(verdict, &session->own.failures);
    for (uint32_t i = 0; i < peer->failures.count; i++)
        verdict_fail_as(verdict, peer->failures.codes[i], "%s reports: %s",
                        outcome->sides[PEER_SIDE].name, peer->failures.reasons[i]);
    judge_faults(verdict, outcome->sides, outcome->side_count);
    outcome->cut_short = session->failed_ns || has_fatal_failure(&session->own) ||
                         counts_faults(&outcome->sides[OWN_SIDE].totals.counts) ||
                         counts_faults(&outcome->sides[PEER_SIDE].totals.counts);
    if (!session->failed_ns)
        judge_length(session);
    if (!session->failed_ns && session->plan->stock)
        stock_judge(session);
    else if (!session->failed_ns && outcome->side_count == 2)
        judge_run(verdict, &session->plan->limits, outcome->sides, outcome->side_count);
    session_paths_judge(session);
    session->own.passed = verdict_passed(verdict);
}

/* A run with no planned length stops at its first damaged message, or nobody would learn of it. */
static bool should_stop(const struct pair_session *session)
{
    uint64_t duration_ns = session->options->duration_ns;
    if (session->failed_ns || report_stop_cause(session->report) ||
        session->control->peer.stage >= STAGE_DRAINING ||
        pool_reached(&session->pool, TASK_DRAINED))
        return true;
    if (!session->active)
        return session->plan->stock && !session->plan->run_time_s &&
               counts_faults(&session->counts);
    if (duration_ns)
        return session->now_ns - session->outcome.first.time_ns >= (int64_t)duration_ns;
    return counts_faults(&session->counts) || session->control->peer.faults;
}

bool session_has_drained(const struct pair_session *session)
{
    return pool_reached(&session->pool, TASK_DRAINED) ||
           (session->failed_ns && session->now_ns - session->failed_ns > FAILED_DRAIN_NS);
}

static bool is_stage_done(struct pair_session *session)
{
    enum stage stage = session->own.stage, peer = session->control->peer.stage;
    if (session->plan->stock && stage != STAGE_BINDING && stage != STAGE_RUNNING)
        return stock_is_stage_done(session);
    switch (stage) {
    case STAGE_BINDING:
        return pool_reached(&session->pool, TASK_BOUND) &&
               path_survey_is_answering(&session->survey, &session->own.failures);
    case STAGE_LINKING:
        return pool_reached(&session->pool, TASK_LINKED);
    case STAGE_LINKED:
        return peer >= STAGE_LINKED && session_paths_are_known(session);
    case STAGE_RUNNING:
        return should_stop(session);
    case STAGE_DRAINING:
        return session_has_drained(session);
    case STAGE_DONE:
        return false;
    default:
        return peer >= session->own.stage;
    }
}

bool session_advance(struct pair_session *session)
{
    static void (*const on_entry[STAGES])(struct pair_session *) = {
        [STAGE_LINKED] = watch_port,      [STAGE_RUNNING] = start_requests,
        [STAGE_DRAINING] = stop_requests, [STAGE_TOTALLED] = take_totals,
        [STAGE_JUDGED] = judge,
    };
    if (session->failed_ns && session->own.stage < STAGE_RUNNING)
        session->own.stage = STAGE_DRAINED;
    else if (is_stage_done(session))
        session->own.stage++;
    else
        return false;
    session->stage_ns = session->now_ns;
    report_trace(session->report, stage_name(session->own.stage));
    if (session->plan->stock)
        stock_enter(session);
    else if (session->own.stage == STAGE_LINKING)
        pool_set_phase(&session->pool, PHASE_GREET);
    if (on_entry[session->own.stage])
        on_entry[session->own.stage](session);
    return true;
}

void session_conclude(struct pair_session *session)
{
    struct outcome *outcome = &session->outcome;
    const char *peer = outcome->sides[PEER_SIDE].name;
    if (session->own.stage == STAGE_RUNNING)
        stop_requests(session);
    if (session->own.stage < STAGE_TOTALLED)
        take_totals(session);
    if (session->own.stage < STAGE_JUDGED)
        judge(session);
    verdict_merge(&outcome->verdict, &session->own.failures);
    if (!verdict_passed(&outcome->verdict))
        return;
    if (session->own.stage < STAGE_DONE)
        verdict_fail(&outcome->verdict, "%s never confirmed the verdict", peer);
    else if (!session->control->peer.passed && !session->plan->stock)
        verdict_fail(&outcome->verdict, "%s judged the run a failure", peer);
}
