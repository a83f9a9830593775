/* Received messages that wait in our own memory, and large ones on their way there. */
#pragma once

#include "rds/engine/engine.h"

struct inbox_record {
    struct urds_addr from;
    uint64_t sequence, cookie;
    uint32_t length;
    uint8_t tos;
    _Alignas(8) uint8_t payload[];
};

static inline size_t inbox_record_size(uint32_t length)
{
    return align8(sizeof(struct inbox_record) + length);
}

static inline bool inbox_is_full(const struct engine *engine)
{
    return engine->inbox.count && engine->inbox.chain.bytes >= engine->config.receive_buffer;
}

/* Queues a copy and counts it as received. False if out of memory. */
bool inbox_copy(struct peer *peer, uint64_t sequence, const void *payload, uint32_t length);
/* Acts on the extension of the message that was queued last. */
void inbox_annotate(struct engine *engine, struct extension extension);
/* Removes the oldest record, which stays readable until inbox_tidy. */
void inbox_pop(struct engine *engine);
void inbox_tidy(struct engine *engine);

/* False if out of memory. */
bool assembly_begin(struct peer *peer, uint64_t sequence, uint32_t length);
/* Tries to find room for the whole message. Until then the peer gets no further credit. */
bool assembly_admit(struct peer *peer);
/* Queues the message after its last piece. False if the peer sent more than it had credit for. */
bool assembly_add(struct peer *peer, const void *piece, uint32_t length);
void assembly_abort(struct peer *peer);
