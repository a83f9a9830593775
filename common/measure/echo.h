/* The echo protocol, between the prober and rdsd. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The largest payload. It is also the most that a prober has unanswered at one target. */
#define ECHO_MAX_BYTES (1U << 20)
/* This holds that many bytes of replies, as many again that await their acknowledgement, and the
 * headers. rdsd therefore never has to drop a reply to a prober that keeps reading. */
#define ECHO_SEND_BUFFER (2 * ECHO_MAX_BYTES + (128U << 10))

/* A timed probe begins with this stamp, and rdsd writes its own delay into it before the echo. A
 * responder that only echoes leaves the delay at ECHO_NO_DELAY. See docs/internals/protocol.md. */
struct echo_stamp {
    uint64_t tag; /* only the prober interprets this */
    char magic[8];
    uint64_t delay_ns, inverse; /* big-endian; inverse is ~delay_ns, so that damage is detected */
};

#define ECHO_MAGIC "uRDStime"
#define ECHO_NO_DELAY UINT64_MAX

static inline void echo_stamp_write(void *payload, uint64_t delay_ns)
{
    struct echo_stamp stamp = {0, ECHO_MAGIC, htobe64(delay_ns), ~htobe64(delay_ns)};
    memcpy(&stamp.tag, payload, sizeof(stamp.tag));
    memcpy(payload, &stamp, sizeof(stamp));
}

/* Whether the payload begins with an intact stamp. */
static inline bool echo_stamp_read(const void *payload, size_t length, uint64_t *delay_ns)
{
    struct echo_stamp stamp;
    if (length < sizeof(stamp))
        return false;
    memcpy(&stamp, payload, sizeof(stamp));
    *delay_ns = be64toh(stamp.delay_ns);
    return memcmp(stamp.magic, ECHO_MAGIC, sizeof(stamp.magic)) == 0 &&
           stamp.inverse == ~stamp.delay_ns;
}
