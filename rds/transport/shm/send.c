/* The sending half of the shm fast path. */
#include <errno.h>

#include "rds/transport/shm/link.h"

/* No fence separates the record's store from this load, so the processor may swap them, and we may
 * see `polled` after the reader has cleared it and found the ring empty. The reader closes that
 * gap for both of us: see stop_polling in receive.c. */
ALWAYS_INLINE void tell_reader(struct shm_link *link)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (unlikely(!atomic_load_explicit(&link->writer.ring->polled, memory_order_relaxed) ||
                 link->must_ring))
        doorbell_ring(&link->peer_doorbell);
}

static COLD int make_room(struct shm_link *link, uint32_t length)
{
    int result = ring_make_room(&link->writer, length);
    if (result == -EPROTO)
        link_failed(&link->link, URDS_REASON_PROTOCOL, "the peer's ring index is out of range");
    return result < 0 ? -EAGAIN : 0;
}

/* A frame of one cell takes two overlapping moves of a fixed size, and no call. */
ALWAYS_INLINE void copy_small_frame(uint8_t *to, const uint8_t *from, uint32_t length)
{
    if (length >= 64) {
        memcpy(to + length - 64, from + length - 64, 64);
        memcpy(to, from, 64);
    } else {
        memcpy(to + length - 16, from + length - 16, 16);
        memcpy(to, from, FRAME_MIN);
    }
}

/* Writes a frame that fits one cell, if there is room. Otherwise it does nothing and returns
 * false. */
ALWAYS_INLINE bool write_small(struct shm_link *link, const void *frame, uint32_t length)
{
    if (length > RING_CELL - RING_HEADER || unlikely(!ring_has_room(&link->writer, length)))
        return false;
    copy_small_frame(ring_next_frame(&link->writer), frame, length);
    ring_commit(&link->writer, length);
    return true;
}

static NOINLINE int write_any(struct shm_link *link, const void *head, uint32_t head_length,
                              const void *body, uint32_t body_length)
{
    uint32_t length = head_length + body_length;
    if (unlikely(!ring_has_room(&link->writer, length)) && make_room(link, length) < 0)
        return -EAGAIN;
    uint8_t *to = ring_next_frame(&link->writer);
    if (body_length)
        memcpy(to + head_length, body, body_length);
    memcpy(to, head, head_length);
    ring_commit(&link->writer, length);
    return 0;
}

static NOINLINE int send_any(struct shm_link *link, const void *frame, uint32_t length)
{
    int result = write_any(link, frame, length, NULL, 0);
    if (result == 0)
        tell_reader(link);
    return result;
}

int shm_send(struct link *base, const void *frame, uint32_t length)
{
    struct shm_link *link = shm_link_of(base);
    if (!write_small(link, frame, length))
        return send_any(link, frame, length);
    tell_reader(link);
    return 0;
}

int shm_batch_add(struct link *base, const void *head, uint32_t head_length, const void *body,
                  uint32_t body_length)
{
    struct shm_link *link = shm_link_of(base);
    if (!body_length && write_small(link, head, head_length))
        return 0;
    return write_any(link, head, head_length, body, body_length);
}

void shm_batch_send(struct link *link)
{
    tell_reader(shm_link_of(link));
}
