/* Flow control. Each frame with a message in it costs one credit.
 *
 * A transport's peers draw their windows from one pool that fits its receive buffers, unless they
 * are too many for that. Peers that are sending share it equally, and idle ones give back all but
 * BASE_CREDITS. Credits stop while the program is not reading, and while a large message has
 * nowhere to go. */
#pragma once

#include "rds/engine/engine.h"

/* The widest window whose credits wait for a frame to carry them. */
#define SMALL_WINDOW 8U

void credits_open(struct peer *peer);
void credits_close(struct peer *peer);
/* The peer's credits have fallen to its low-water mark. */
void credits_replenish(struct peer *peer);
/* Looks again at every peer on a list of those held back. */
void credits_resume(struct cds_list_head *held_back);
/* False if the peer returned more than it can have. */
bool credits_take_back(struct peer *peer, uint8_t count);
/* We have stopped sending to the peer. */
void credits_give_back(struct peer *peer);
/* The peer has stopped sending to us. */
void credits_end_share(struct peer *peer);
