/* What rds-ping and rdsd agree on. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The largest payload, and the most payload that a pinger has outstanding. */
#define ECHO_MAX_BYTES (1U << 20)
/* Room for that much, for as much again that awaits its acknowledgement, and for headers. So
 * rdsd never has to drop a reply to a pinger that reads. */
#define ECHO_SEND_BUFFER (2 * ECHO_MAX_BYTES + (128U << 10))

/* A timed ping begins with this, and rdsd fills in its own delay before it echoes it. A responder
 * that knows nothing of that leaves ECHO_NO_DELAY. See docs/internals/protocol.md. */
struct echo_stamp {
    uint64_t tag; /* the pinger's own */
    char magic[8];
    uint64_t delay_ns, inverse; /* big-endian; the second makes damage to the first show */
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
