#include "rds/engine/dial_timeout.h"

#define TIMEOUT_PER_DIAL (100 * MILLISECOND)
#define TIMEOUT_MAX (20 * SECOND)
#define QUICK_REDIALS 8
#define PATH_TEST_INTERVAL (250 * MILLISECOND)
/* With this many dials, the path tests take a whole long turn to reach them all. So they may end a
 * long turn early, and most long turns still run in full. */
#define MANY_DIALS (FIRST_DIAL_TIMEOUT / PATH_TEST_INTERVAL)
/* An answer this quick shows that older dials are not just waiting in a queue on this host. */
#define PROMPT_ANSWER (REDIAL_TIMEOUT / 2)

/* After several failures, every fourth redial gets longer, in case the peer is only slow. */
static uint64_t base_timeout(const struct peer *peer)
{
    bool long_turn = peer->failures > QUICK_REDIALS && peer->failures % 4 == 0;

    return !peer->remote_incarnation || long_turn ? FIRST_DIAL_TIMEOUT : REDIAL_TIMEOUT;
}

uint64_t dial_timeout(const struct peer *peer)
{
    return min_u64(base_timeout(peer) + TIMEOUT_PER_DIAL * peer->engine->dials, TIMEOUT_MAX);
}

/* Whether a dial has failed since the link was last up. */
static bool was_unreachable(const struct peer *peer)
{
    return peer->reported_reason != URDS_REASON_NONE;
}

/* The path works again, so the peer no longer needs the longest backoff. */
static void shorten_backoff(struct peer *peer)
{
    peer->failures = min_u32(peer->failures, QUICK_REDIALS - 2);
}

void dial_note_answer(struct peer *peer)
{
    struct engine *engine = peer->engine;

    if (!was_unreachable(peer) || engine->now > peer->attempt_at + PROMPT_ANSWER)
        return;
    shorten_backoff(peer);
    engine->path_returned_at = max_u64(engine->path_returned_at, peer->attempt_at);
    engine_wake_at(engine, engine->now);
}

void dial_time_out(struct peer *peer)
{
    link_failed(peer->link, URDS_REASON_NO_ANSWER, "the connection request timed out");
}

static bool is_redialling(const struct peer *peer)
{
    return peer->state == PEER_DIALING && !peer->failed &&
           (peer->remote_incarnation || was_unreachable(peer));
}

static bool host_is_silent(const struct peer *peer)
{
    const struct transport_ops *ops = peer->transport->ops;

    return ops->host_is_silent && ops->host_is_silent(peer->link);
}

void dials_end_early(struct engine *engine)
{
    struct peer *peer, *oldest = NULL;

    if (!engine->dials)
        return;
    cds_list_for_each_entry(peer, &engine->peers, all) {
        if (!is_redialling(peer) || !engine_is_due(engine, peer->attempt_at + REDIAL_TIMEOUT))
            continue;

        bool is_stale = peer->attempt_at < engine->path_returned_at;
        bool had_its_time = engine_is_due(engine, peer->attempt_at + base_timeout(peer));

        if (is_stale)
            shorten_backoff(peer);
        if (is_stale || (had_its_time && host_is_silent(peer)))
            dial_time_out(peer);
        else if ((had_its_time || engine->dials >= MANY_DIALS) &&
                 (!oldest || peer->attempt_at < oldest->attempt_at))
            oldest = peer;
    }
    if (!oldest || !engine_is_due(engine, engine->next_path_test))
        return;
    dial_time_out(oldest);
    engine->next_path_test = engine->now + PATH_TEST_INTERVAL;
    engine_wake_at(engine, engine->next_path_test);
}
