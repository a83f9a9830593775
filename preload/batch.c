/* Lets a burst of short messages share frames, though the socket calls cannot say that more follow.
 *
 * The first message of a burst leaves at once, and the rest are held back until there are enough or
 * the program receives or waits. A program may do something else instead. The background thread
 * then sends them, and holding stops for a number of sends that grows each time. */
#include <sys/param.h>

#include "preload/socket.h"

#define LONGEST_HELD 1024U /* the library packs messages of up to this size */
#define BATCH_BYTES 15000U /* about two frames */
#define SHORTEST_PAUSE 16U
#define LONGEST_PAUSE 65536U

static void send_held(struct rds_socket *socket)
{
    urds_send_batch(socket->endpoint, NULL, 0);
    socket->batch.held_bytes = 0;
}

static void end_in_time(struct rds_socket *socket)
{
    send_held(socket);
    socket->batch.next_pause /= 2;
}

unsigned batch_flags(struct rds_socket *socket, size_t length)
{
    struct batch *batch = &socket->batch;

    if (!batch->is_in_burst || length > LONGEST_HELD)
        return 0;
    if (batch->pause) {
        batch->pause--;
        return 0;
    }
    if (!batch->is_timed)
        batch->is_timed = !background_watch(socket);
    return batch->is_timed ? URDS_MORE : 0;
}

void batch_note_sent(struct rds_socket *socket, size_t length, unsigned flags)
{
    struct batch *batch = &socket->batch;

    batch->is_in_burst = batch->is_allowed;
    if (flags) {
        batch->number += !batch->held_bytes;
        batch->held_bytes += URDS_FRAME_HEADER + length;
    }
    if (batch->held_bytes >= BATCH_BYTES || (batch->held_bytes && !flags))
        end_in_time(socket);
}

void batch_end_burst(struct rds_socket *socket)
{
    socket->batch.is_in_burst = false;
    if (socket->batch.held_bytes)
        end_in_time(socket);
}

void batch_tick(struct rds_socket *socket)
{
    struct batch *batch = &socket->batch;

    if (batch->number != batch->number_seen) {
        batch->number_seen = batch->number;
        return;
    }
    batch->is_timed = false;
    if (!batch->held_bytes)
        return;
    send_held(socket);
    batch->next_pause = MIN(MAX(4 * batch->next_pause, SHORTEST_PAUSE), LONGEST_PAUSE);
    batch->pause = batch->next_pause;
}
