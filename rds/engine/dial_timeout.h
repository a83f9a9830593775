/* When to abandon a dial that has not been answered.
 *
 * A dial into a dead path may stay unanswered even after the path has returned, so traffic resumes
 * only with the next dial. That calls for short timeouts. But with many peers, short timeouts would
 * flood the subnet administrator with path queries, and would cut off handshakes that are only
 * waiting their turn. So the timeout grows with the number of dials under way, and a redial is
 * ended sooner only in these cases:
 *
 * - Four times a second, the oldest redial is ended, so that a fresh one tests the path.
 * - Once a dial to a peer that was unreachable gets a prompt answer, the path has returned, and all
 *   the redials that began before it are ended.
 * - The transport knows that the peer's host has not answered, and a new dial costs nothing. */
#pragma once

#include "rds/engine/engine.h"

#define FIRST_DIAL_TIMEOUT (5 * SECOND)
#define REDIAL_TIMEOUT SECOND /* also the least time that any dial is given */

/* The timeout of a dial that starts now. */
uint64_t dial_timeout(const struct peer *peer);
/* The peer has accepted our dial, or has refused it only because of its own. */
void dial_note_answer(struct peer *peer);
/* Fails the redials that should end before their timeout. The sweep calls this. */
void dials_end_early(struct engine *engine);
/* Fails a handshake that has had its time. */
void dial_time_out(struct peer *peer);
