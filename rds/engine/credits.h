/* Flow control. Each frame that carries a message, or part of one, costs the sender one credit.
 *
 * A peer's window is the number of credits that we let it hold. All peers on a transport draw their
 * windows from one pool, which matches its receive buffers unless there are too many peers for
 * that. Peers that are sending share the pool equally, and idle ones return all but BASE_CREDITS.
 * We withhold credits while the program is not reading, and while there is no memory in which to
 * reassemble the peer's message. */
#pragma once

#include "rds/engine/engine.h"

/* With a window up to this size, a grant waits for a frame that is being sent anyway. */
#define SMALL_WINDOW 8U

void credits_open(struct peer *peer);
void credits_close(struct peer *peer);
/* The peer's credits have fallen to its low-water mark. */
void credits_replenish(struct peer *peer);
/* A batch of messages is about to leave, and can return the credits that the peer has used so far.
 * A program reads a whole burst before it answers, so a grant that waited for the low-water mark
 * would need a frame of its own: one for every ten messages, with 16 busy peers. A small
 * window does not need this, because its grants wait for a message anyway. */
void credits_grant_early(struct peer *peer);

/* Returns true if the caller must call credits_replenish. */
ALWAYS_INLINE bool take_receive_credit(struct peer *peer)
{
    return unlikely(--peer->receive_credits <= peer->low_water);
}

ALWAYS_INLINE void spend_receive_credit(struct peer *peer)
{
    if (take_receive_credit(peer))
        credits_replenish(peer);
}

/* How many credits the peer has been told of, and has not used for a frame that has arrived. */
static inline int32_t credits_unspent(const struct peer *peer)
{
    return peer->receive_credits - peer->grant - (int32_t)peer->fetching.deferred;
}

/* Grants credits to the peers that were waiting for room in the receive queue, if there is some. */
void credits_resume_after_read(struct engine *engine);
/* Tries again for the peers that were waiting for memory in which to reassemble a message. */
void credits_resume_assemblies(struct engine *engine);
/* The peer has returned unused credits. Returns false if that is more than it can have had. */
bool credits_take_back(struct peer *peer, uint8_t count);
/* Returns our spare credits to the peer, because we have stopped sending to it. */
void credits_give_back(struct peer *peer);
/* The peer has stopped sending to us, so it no longer counts when the pool is shared out. */
void credits_end_share(struct peer *peer);
