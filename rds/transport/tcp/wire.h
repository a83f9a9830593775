/* The format of a tcp link: one handshake in each direction, and then records. */
#pragma once

#include "rds/transport/transport.h"

#define TCP_MAGIC "urds\x01" /* the last byte is the version of this framing */

enum tcp_handshake_kind {
    TCP_DIAL = 1,
    TCP_ACCEPT,
    TCP_REJECT,
};

struct tcp_handshake {
    char magic[sizeof(TCP_MAGIC)];
    uint8_t kind;
    uint8_t tos; /* only in a dial; the acceptor uses it too */
    struct hello_bytes hello;
};

/* A record is a big-endian 64-bit length, the frame, and zeros up to a multiple of 8 bytes. Every
 * frame is therefore aligned where it lands. */
#define TCP_PREFIX 8U

static inline uint32_t tcp_record_size(uint32_t length)
{
    return TCP_PREFIX + (uint32_t)align8(length);
}
