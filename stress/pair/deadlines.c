/* The deadlines of a session. Each counts from the last progress, so that a slow host is not taken
 * for a dead one. */
#include <inttypes.h>
#include <sys/param.h>

#include "common/base/number.h"
#include "common/cli/signals.h"
#include "stress/pair/state.h"
#include "stress/plan/when.h"

#define MIN_SILENCE_NS NS_PER_S
#define MIN_IDLE_SILENCE_NS (10 * NS_PER_S)
/* Longer than any limit on silence, so that a silent peer is reported as silent. */
#define NO_PROGRESS_MARGIN_NS (15 * NS_PER_S)
#define FAILED_TIMEOUT_NS (4 * NS_PER_S)
#define FAILED_SILENCE_NS (2 * NS_PER_S)

static void note_progress(struct pair_session *session)
{
    const struct side_status *peer = &session->control->peer;
    struct side_status *own = &session->own;
    if (counts_progress(&session->counts) != own->progress)
        session->moved_ns = session->now_ns;
    own->progress = counts_progress(&session->counts);
    own->faults = counts_faults(&session->counts);
    uint64_t progress = own->progress + own->stage + peer->progress + peer->stage;
    if (progress != session->progress_seen || own->stage == STAGE_RUNNING)
        session->progressed_ns = session->now_ns;
    session->progress_seen = progress;
}

/* Before and after the traffic a side may be busy for a while, registering memory or reading its
 * port, and that is no outage. */
int64_t session_control_limit_ns(const struct pair_session *session)
{
    return MAX(limits_outage_ns(&session->plan->limits), MIN_IDLE_SILENCE_NS) + CONTROL_RECOVERY_NS;
}

/* As long as messages arrive, the peer is alive, even if the control connection is down. */
static void check_peer(struct pair_session *session)
{
    const struct control *control = session->control;
    char since[WHEN_TEXT];
    int64_t alive_ns = MAX(control->heard_ns, session->moved_ns);
    bool has_traffic = session->own.stage == STAGE_RUNNING || session->own.stage == STAGE_DRAINING;
    int64_t limit_ns = has_traffic ? MAX(limits_outage_ns(&session->plan->limits), MIN_SILENCE_NS)
                                   : session_control_limit_ns(session);
    if (session->now_ns - alive_ns <= (control->peer_gone ? MIN_SILENCE_NS : limit_ns))
        return;
    session->abandoned = true;
    verdict_fail(&session->own.failures, "%s %s %s (control connection: %s)%s",
                 session->outcome.sides[PEER_SIDE].name,
                 control->peer_gone ? "is gone: its last sign of life was at"
                                    : "has been silent past --max-outage, since",
                 when_text(alive_ns, since),
                 control->channel.fd < 0 ? channel_error_text(control->channel.error) : "no answer",
                 session->own.stage >= STAGE_DRAINED ? ", so it never confirmed the verdict" : "");
}

static void fail_no_progress(struct pair_session *session)
{
    char since[WHEN_TEXT], cause[URDS_EVENT_TEXT] = "no link has reported a failure";
    char advice[PLAN_ADVICE_TEXT];
    const char *peer = session->outcome.sides[PEER_SIDE].name;
    when_text(session->progressed_ns, since);
    if (session->last_link_failure.type)
        urds_event_text(&session->last_link_failure, cause);
    if (session->own.stage == STAGE_LINKING)
        verdict_fail(&session->own.failures,
                     "%" PRIu64 " of %" PRIu64 " links to %s came up, and none since %s: %s%s",
                     session->counts.of[COUNT_LINKS], plan_links(session->plan), peer, since, cause,
                     session->counts.of[COUNT_LINKS] ? plan_paired_advice(session->plan, advice)
                                                     : "");
    else
        verdict_fail(
            &session->own.failures, "nothing has moved since %s: this side is %s, %s is %s", since,
            stage_name(session->own.stage), peer, stage_name(session->control->peer.stage));
}

static bool has_made_no_progress(const struct pair_session *session)
{
    /* Binding shows no progress until it is over, and the pool has its own limit on it. */
    if (session->own.stage <= STAGE_BOUND)
        return session->now_ns - session->progressed_ns >
               task_silence_limit_ns(session->plan, PHASE_BIND) + NO_PROGRESS_MARGIN_NS;
    return session->now_ns - session->progressed_ns >
           limits_outage_ns(&session->plan->limits) + NO_PROGRESS_MARGIN_NS;
}

void session_check_deadlines(struct pair_session *session)
{
    struct side_status *own = &session->own;
    const struct control *control = session->control;
    note_progress(session);
    if (own->stage == STAGE_DONE)
        return;
    if (session->plan->stock)
        stock_check_peer(session);
    check_peer(session);
    if (!session->failed_ns && has_made_no_progress(session))
        fail_no_progress(session);
    if (!session->failed_ns && own->stage < STAGE_RUNNING && signals_stop_requested())
        verdict_fail(&own->failures, "nothing moved: a signal came before the run began");
    if (!session->failed_ns && (has_fatal_failure(own) || has_fatal_failure(&control->peer)))
        session->failed_ns = session->now_ns;

    /* The run has failed, so all that is left to wait for is the peer's counts. */
    if (session->failed_ns && own->stage >= STAGE_DRAINED)
        session->abandoned |= session->now_ns - session->failed_ns > FAILED_TIMEOUT_NS ||
                              session->now_ns - control->heard_ns > FAILED_SILENCE_NS;
}
