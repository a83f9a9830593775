/* The receiver's half of a rendezvous. docs/internals/protocol.md has the rules.
 *
 * An announcement, and every frame with a sequence number behind it, is deferred: it waits in a
 * queue of its peer until the messages before it have been delivered. Meanwhile several announced
 * messages are fetched at once. A deferred frame keeps its credit, which bounds that queue, and is
 * not acknowledged, so the whole queue can be dropped with its link. */
#pragma once

#include "rds/engine/engine.h"

struct deferred_frame {
    /* These are set once the fetch of an announced message has begun. */
    struct message_buffer *buffer;
    const uint8_t *payload;
    uint32_t length; /* of the header and what follows it */
    _Alignas(8) struct wire_header header;
};

/* Queues a copy of the frame, with the caller's own copy of its header. Returns false if out of
 * memory. */
bool fetch_defer(struct peer *peer, const struct wire_header *header, const struct frame *frame);
/* Returns the oldest deferred frame, unless there is none or its message is still to be fetched. */
const struct deferred_frame *fetch_peek(const struct peer *peer);
/* Removes the frame that fetch_peek returned. The caller has taken over its buffer. */
void fetch_pop(struct peer *peer);
/* Lets the peer's next announced message take its turn in fetches_start. */
void fetch_wait_for_turn(struct peer *peer);
/* Begins as many fetches as there is room for, taking the peers in turn. */
void fetches_start(struct engine *engine);
/* Drops the deferred frames of a link that has closed. */
void fetch_abort(struct peer *peer);
/* Notes whether the peer's messages are slow to arrive, or wait for the program to read. */
void fetch_sweep(struct peer *peer);

/* Makes the next poll call receive_deferred. The receive fast path is turned off until then. It
 * does not look for that work, and would hand out a new frame ahead of the messages that it
 * delivers. */
static inline void fetches_run_soon(struct engine *engine)
{
    engine->fetches_due = engine->receive_needs_slow_path = true;
}
