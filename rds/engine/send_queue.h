/* A peer's outgoing messages, kept in wire format until they are acknowledged. */
#pragma once

#include "rds/engine/engine.h"

ALWAYS_INLINE size_t record_size(size_t length)
{
    return align8(HEADER_SIZE + length);
}

static inline uint64_t record_sequence(const uint8_t *record)
{
    return be64toh(((const struct wire_header *)record)->sequence);
}

static inline uint32_t record_length(const uint8_t *record)
{
    return be32toh(((const struct wire_header *)record)->length);
}

/* This flag holds a record back until its transfer has ended. It never appears on the wire. */
#define RECORD_HELD 0x01U

static inline uint8_t record_flags(const uint8_t *record)
{
    return ((const struct wire_header *)record)->flags;
}

static inline bool record_is_void(const uint8_t *record)
{
    return record_flags(record) &&
           extension_read((const struct wire_header *)record).kind == EXTENSION_VOID;
}

static inline void send_queue_next(const struct peer *peer, struct chain_cursor *cursor)
{
    cursor_advance(cursor, &peer->send_queue, record_size(record_length(cursor->at)));
}

/* Makes room at the tail for a message of this length. Returns 0, -EAGAIN or -ENOMEM. */
int send_queue_grow(struct peer *peer, size_t length);
/* Frees the blocks that hold only acknowledged messages, and wakes a sender that was waiting for
 * room. */
void send_queue_reclaim(struct peer *peer);
/* Returns the first message whose sequence number is above this one. */
struct chain_cursor send_queue_after(const struct peer *peer, uint64_t sequence);
/* Makes every unacknowledged message wait for the next link. */
void send_queue_rewind(struct peer *peer);
/* Stops trying to deliver the messages up to this sequence number. The peer's link must not be
 * up. */
void send_queue_discard(struct peer *peer, uint64_t last);
/* Removes the messages above this sequence number, none of which may have started. Returns how many
 * there were. */
uint64_t send_queue_truncate(struct peer *peer, uint64_t kept);

struct send_queue_summary {
    uint64_t first, last; /* sequences */
    uint64_t started, unstarted;
};

/* Counts the unacknowledged messages up to this sequence number. If there are any, `last` must be
 * the number of one of them. The cost grows with the number of blocks, not of messages. */
struct send_queue_summary send_queue_summary(const struct peer *peer, uint64_t last);
