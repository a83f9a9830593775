#include "rds/engine/credits.h"

#include "rds/engine/receive_queue.h"
#include "rds/engine/schedule.h"

#define MAX_WINDOW 240U /* one grant must fit the header's byte */
#define WINDOW_GROWTH 4U

static void set_window(struct peer *peer, uint32_t window)
{
    peer->transport->credits_allocated += window - peer->window;
    peer->window = window;
}

/* With a small window, a grant may still be waiting to be sent. The mark is then placed so that we
 * run again when the peer has used all the credits that it knows about. */
static void set_low_water(struct peer *peer)
{
    uint32_t window = peer->window;

    if (window > SMALL_WINDOW)
        peer->low_water = (int32_t)window / 2;
    else
        peer->low_water =
            (int32_t)(window < SMALL_WINDOW ? window - 1 : max_u32(window / 2, peer->grant));
}

static uint32_t subtract_or_zero(uint32_t from, uint32_t amount)
{
    return from > amount ? from - amount : 0;
}

/* Returns the part of the pool that busy peers share. Most base credits are never used, so at least
 * a quarter is kept from them. Otherwise one busy peer among a few hundred idle ones could send
 * only two frames for each round trip. */
static uint32_t shared_credits(const struct transport *transport)
{
    return max_u32(subtract_or_zero(transport->credit_pool, BASE_CREDITS * transport->link_count),
                   transport->credit_pool / 4);
}

/* Once the base credits take three quarters of the pool, it is overcommitted whatever we do, and
 * the transport's retries (RNR on verbs) cover any shortage of buffers. A window of 2 would cost a
 * control frame for every two messages, so we allow wider windows for as long as the receiver keeps
 * up. */
static bool may_overcommit(const struct transport *transport)
{
    uint32_t pool = transport->credit_pool;

    return transport->may_overcommit && BASE_CREDITS * transport->link_count > pool - pool / 4;
}

ALWAYS_INLINE uint32_t next_window(const struct peer *peer)
{
    const struct transport *transport = peer->transport;
    uint32_t shared = shared_credits(transport);
    uint32_t fair = min_u32(BASE_CREDITS + shared / transport->credit_holders, MAX_WINDOW);
    uint32_t available =
        peer->window + subtract_or_zero(shared + BASE_CREDITS * transport->link_count,
                                        transport->credits_allocated);
    uint32_t window = min_u32(min_u32(peer->window * WINDOW_GROWTH, fair), available);

    if (window < SMALL_WINDOW && may_overcommit(transport))
        window = SMALL_WINDOW;
    if (peer->link->max_window)
        window = min_u32(window, peer->link->max_window);
    return max_u32(window, (uint32_t)peer->receive_credits);
}

static void hold_back(struct peer *peer, struct cds_list_head *list)
{
    if (!cds_list_empty(&peer->held_back))
        return;
    cds_list_add_tail(&peer->held_back, list);
    if (list == &peer->engine->awaiting_reader)
        transmit_control_soon(peer);
}

/* Windows are small only when many peers are sending, so the others keep the port busy. Sending
 * each small grant at once would add a frame for every two or three received. So the grant waits
 * for a message to carry it, or until the peer has used all the credits that it knows about. */
static void schedule_grant(struct peer *peer)
{
    if (peer->window > SMALL_WINDOW || peer->receive_credits == peer->grant)
        transmit_soon(peer);
}

ALWAYS_INLINE void top_up(struct peer *peer)
{
    if (!peer->has_share) {
        peer->has_share = true;
        peer->transport->credit_holders++;
    }
    set_window(peer, next_window(peer));
    peer->grant = (uint8_t)(peer->grant + peer->window - (uint32_t)peer->receive_credits);
    peer->receive_credits = (int32_t)peer->window;
    set_low_water(peer);
}

static bool assembly_is_unadmitted(const struct peer *peer)
{
    return peer->assembly.block && !peer->assembly.admitted;
}

void credits_replenish(struct peer *peer)
{
    struct engine *engine = peer->engine;

    if (peer->receive_credits < peer->grant) {
        receive_reject(peer, "the peer sent a frame that it had no credit for");
    } else if (receive_queue_is_full(engine)) {
        hold_back(peer, &engine->awaiting_reader);
    } else if (assembly_is_unadmitted(peer) && !assembly_admit(peer)) {
        hold_back(peer, &engine->awaiting_room);
    } else {
        top_up(peer);
        schedule_grant(peer);
    }
}

void credits_grant_early(struct peer *peer)
{
    if (peer->has_share && !peer->grant && cds_list_empty(&peer->held_back) &&
        !receive_queue_is_full(peer->engine) && !assembly_is_unadmitted(peer))
        top_up(peer);
}

static void resume(struct cds_list_head *held_back)
{
    struct cds_list_head waiting;

    list_move_all(&waiting, held_back);
    while (!cds_list_empty(&waiting)) {
        struct peer *peer = cds_list_entry(list_pop(&waiting), struct peer, held_back);

        if (peer->is_self)
            transmit_soon(peer);
        else
            credits_replenish(peer);
    }
}

void credits_resume_after_read(struct engine *engine)
{
    if (!cds_list_empty(&engine->awaiting_reader) && !receive_queue_is_full(engine))
        resume(&engine->awaiting_reader);
}

void credits_resume_assemblies(struct engine *engine)
{
    resume(&engine->awaiting_room);
}

void credits_open(struct peer *peer)
{
    peer->send_credits = peer->remote_hello.features & HELLO_NO_CREDITS ? 0 : BASE_CREDITS;
    peer->receive_credits = peer->first_credits_withheld ? 0 : BASE_CREDITS;
    set_window(peer, BASE_CREDITS);
    set_low_water(peer);
    credits_replenish(peer);
}

void credits_end_share(struct peer *peer)
{
    peer->transport->credit_holders -= peer->has_share;
    peer->has_share = false;
}

void credits_close(struct peer *peer)
{
    cds_list_del_init(&peer->held_back);
    credits_end_share(peer);
    set_window(peer, 0);
    peer->send_credits = 0;
    peer->receive_credits = 0;
    peer->grant = peer->credits_to_return = 0;
    peer->peer_not_reading = false;
}

bool credits_take_back(struct peer *peer, uint8_t count)
{
    if (count > credits_unspent(peer))
        return false;
    peer->receive_credits -= count;
    set_window(peer, max_u32((uint32_t)peer->receive_credits, BASE_CREDITS));
    set_low_water(peer);
    /* The peer may already have used the credits that it kept, while this frame was waiting to be
     * sent. */
    if (peer->receive_credits <= peer->low_water)
        credits_replenish(peer);
    else if (peer->grant)
        schedule_grant(peer);
    return true;
}

void credits_give_back(struct peer *peer)
{
    if (peer->send_credits <= BASE_CREDITS || peer->unsent.at || peer->credits_to_return)
        return;
    peer->credits_to_return = (uint8_t)min_u32(peer->send_credits - BASE_CREDITS, MAX_WINDOW);
    peer->send_credits -= peer->credits_to_return;
    transmit_control_soon(peer);
}
