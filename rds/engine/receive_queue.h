/* The queue of received messages that wait for the program, and the reassembly of messages of
 * several frames. */
#pragma once

#include "rds/engine/engine.h"

struct received_message {
    struct urds_addr from;
    uint64_t sequence, cookie;
    uint32_t length;
    uint8_t tos;
    bool is_fetched; /* in place of the payload there is a struct fetched_message */
    _Alignas(8) uint8_t payload[];
};

struct fetched_message {
    struct message_buffer *buffer;
    const uint8_t *payload;
};

static inline size_t received_message_size(uint32_t length)
{
    return align8(sizeof(struct received_message) + length);
}

/* How much of the chain the record takes. */
static inline size_t received_message_span(const struct received_message *record)
{
    return received_message_size(record->is_fetched ? sizeof(struct fetched_message)
                                                    : record->length);
}

static inline const struct fetched_message *
fetched_message_of(const struct received_message *record)
{
    return (const struct fetched_message *)record->payload;
}

static inline const uint8_t *received_message_payload(const struct received_message *record)
{
    return record->is_fetched ? fetched_message_of(record)->payload : record->payload;
}

static inline bool receive_queue_is_full(const struct engine *engine)
{
    return engine->receive_queue.count &&
           engine->receive_queue.chain.bytes + engine->receive_queue.fetched_bytes >=
               engine->config.receive_buffer;
}

/* Queues a copy of the message and counts it as received. Returns false if out of memory. */
bool receive_queue_add(struct peer *peer, uint64_t sequence, const void *payload, uint32_t length);
/* The same for a fetched message, which is not copied. On success the queue owns its buffer. */
bool receive_queue_add_fetched(struct peer *peer, uint64_t sequence, struct fetched_message message,
                               uint32_t length);
/* Acts on the extension of the message that was queued last. */
void receive_queue_apply_extension(struct engine *engine, struct extension extension);
/* Removes the oldest record, which stays readable until receive_queue_reclaim. */
void receive_queue_pop(struct engine *engine);
void receive_queue_reclaim(struct engine *engine);
void receive_queue_clear(struct engine *engine);

/* Starts to reassemble a message. Returns false if out of memory. */
bool assembly_begin(struct peer *peer, uint64_t sequence, uint32_t length);
/* Tries to get memory for the whole message. Until that succeeds, the peer gets no further
 * credits. */
bool assembly_admit(struct peer *peer);
/* Adds a fragment, and queues the message if that was the last one. Returns false if the peer sent
 * more than it had credits for. */
bool assembly_add(struct peer *peer, const void *fragment, uint32_t length);
void assembly_abort(struct peer *peer);
