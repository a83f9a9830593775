/* The contract between the engine and a transport that can move a large message without frames.
 *
 * The sender keeps the message in a buffer that the other end of one link can reach, and announces
 * it in a frame. The receiver then fetches it: it either READs it into a buffer of its own, or maps
 * the sender's buffer. None of these calls explains a failure, since frames are the fallback. */
#pragma once

#include "rds/transport/transport.h"

/* The first bytes of an outgoing buffer are the engine's own, and are not meant for the peer. */
#define BUFFER_HEAD 64U

/* A transport embeds this in its own struct. */
struct message_buffer {
    const struct rendezvous_ops *ops;
    uint8_t *bytes;
    size_t size;
    /* What the peer needs to reach the first byte of an outgoing buffer. */
    uint32_t key;
    uint64_t address;
    /* The engine sets this to the sequence number of the last message announced in the buffer. */
    uint64_t last_announced;
    struct message_buffer *next; /* belongs to the engine */
};

/* A message in the peer's memory. The peer has chosen all of these, and the engine has checked only
 * that the length is from 1 to URDS_MAX_MESSAGE. */
struct announcement {
    uint64_t sequence, address;
    uint32_t key, length;
};

struct rendezvous_ops {
    /* Returns a buffer that is aligned to a page, or NULL. An outgoing buffer serves this link
     * only, and holds nothing that was meant for another. No peer can reach an incoming one. */
    struct message_buffer *(*allocate)(struct link *link, size_t size, bool outgoing);
    /* Whether a spare buffer may take a new message of this link now. */
    bool (*is_usable)(const struct link *link, const struct message_buffer *buffer);
    /* Ends the validity of an outgoing buffer's key. Its bytes stay until it is freed. May be NULL,
     * if no key outlives its link. */
    void (*revoke)(struct message_buffer *buffer);
    /* A buffer may outlive its link and its device, but not its transport. */
    void (*free)(struct message_buffer *buffer);

    /* ---- A transport has either read, or map and unmap. ---- */

    /* Starts to READ the message. The link's batch is empty. Returns 0, or -EAGAIN as a send does.
     * The buffer is in use until fetch_ended is called, or the link is closed. */
    int (*read)(struct link *link, const struct announcement *message, struct message_buffer *into);
    /* Finds the message in the sender's memory, where it stays until unmap, even if the link
     * closes. Returns the buffer to pass to unmap, or NULL. */
    struct message_buffer *(*map)(struct link *link, const struct announcement *message,
                                  const uint8_t **payload);
    /* The messages of a link are unmapped in order. The sequence number is 0 for one that was never
     * delivered, because its link has closed. */
    void (*unmap)(struct message_buffer *buffer, uint64_t sequence);
};

/* Reports that the link's oldest READ of a message has succeeded. One that fails takes its link
 * with it. It may be called from poll and from close. */
void fetch_ended(struct link *link);
