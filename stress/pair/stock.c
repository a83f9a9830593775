/* The stages of a session with the stock tool, which sends no status and follows a fixed
 * timetable.
 *
 * A stock passive side answers the options block with 0x00 once its tasks are bound, and ours then
 * bind in the 2 s before stock sends. As the passive side, we bind and then answer 0x00. If the
 * block has "json" at byte 8 of its version, the answer is 0x61 instead. Each side then sends a
 * document (stress/control/stock_json.c), with its length in host byte order, and binds. The active
 * side sends 0x61, and the passive side echoes it.
 *
 * Our side steps through the stages by the clock: `linking` is stock's pause of 2 s, `linked` is
 * its burn-in of 2 s, and `draining` is 1 s in which tasks only receive. The active side stops the
 * run by hanging up. A task's first requests offer no region, until an ack shows that the link is
 * up. */
#include "stress/pair/state.h"
#include "stress/plan/when.h"

#define START_PAUSE_NS (2 * NS_PER_S)
#define BURN_IN_END_NS (4 * NS_PER_S)
#define STOP_PAUSE_NS NS_PER_S
/* A stock side may stop this much early, plus a thousandth of the run, since two clocks drift
 * apart. */
#define EARLY_STOP_NS (250 * NS_PER_MS)

static void send_go(struct pair_session *session)
{
    struct control *control = session->control;
    channel_write(&control->channel, &(uint8_t){control->block.json ? BLOCK_GO_JSON : BLOCK_GO}, 1);
}

void stock_enter(struct pair_session *session)
{
    enum stage stage = session->own.stage;
    if (stage == STAGE_LINKING)
        session->stock_go_ns = session->now_ns;
    if (session->active ? stage == STAGE_BOUND && session->control->block.json
                        : stage == STAGE_LINKING)
        send_go(session);
    else if (stage == STAGE_LINKED)
        pool_set_phase(&session->pool, PHASE_BURN_IN);
    else if (stage >= STAGE_DRAINING)
        channel_close(&session->control->channel, 0);
}

bool stock_is_stage_done(const struct pair_session *session)
{
    switch (session->own.stage) {
    case STAGE_BOUND:
        return session->control->stock_ready || !session->control->block.json;
    case STAGE_LINKING:
        return session->now_ns - session->stock_go_ns >= START_PAUSE_NS;
    case STAGE_LINKED:
        return session->now_ns - session->stock_go_ns >= BURN_IN_END_NS;
    case STAGE_DRAINING:
        return session->now_ns - session->stage_ns >= STOP_PAUSE_NS && session_has_drained(session);
    default:
        return session->own.stage != STAGE_DONE;
    }
}

/* A stock active side ends a run by hanging up, which is also all that shows if it dies. So only
 * the time tells the two apart. It is counted from the go byte, so that no delay on this side makes
 * the peer look early. */
static bool was_due_to_stop(const struct pair_session *session)
{
    int64_t due_ns = BURN_IN_END_NS + (int64_t)session->plan->run_time_s * NS_PER_S;
    return !session->active && session->stock_go_ns &&
           clock_now_ns() - session->stock_go_ns >= due_ns - EARLY_STOP_NS - due_ns / 1000;
}

void stock_check_peer(struct pair_session *session)
{
    char when[WHEN_TEXT];
    struct control *control = session->control;
    if (session->own.stage != STAGE_RUNNING)
        control->heard_ns = session->now_ns; /* a stock peer is silent at these stages */
    if (control->channel.fd >= 0 || session->own.stage > STAGE_RUNNING || session->failed_ns)
        return;
    if (was_due_to_stop(session))
        control->peer.stage = STAGE_DRAINING;
    else
        verdict_fail(&session->own.failures,
                     "%s, a stock rds-stress, left before the end of the run, at %s (control "
                     "connection: %s): see what it printed",
                     session->outcome.sides[PEER_SIDE].name, when_text(session->now_ns, when),
                     channel_error_text(control->channel.error));
}

void stock_judge(struct pair_session *session)
{
    struct outcome *outcome = &session->outcome;
    enum count work = outcome->sides[OWN_SIDE].requests ? COUNT_ACKS_RECEIVED : COUNT_ACKS_SENT;
    if (outcome->last.counts.of[work] == outcome->first.counts.of[work])
        verdict_fail(&outcome->verdict, "nothing moved: no request was answered after the burn-in");
    judge_run(&outcome->verdict, &session->plan->limits, outcome->sides, 1);
}
