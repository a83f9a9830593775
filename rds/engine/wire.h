/* What two endpoints say to each other. docs/internals/protocol.md is the specification. */
#pragma once

#include "rds/base/wire_header.h"
#include "rds/transport/transport.h"

#define FRAME_PAYLOAD (FRAME_MAX - HEADER_SIZE)
_Static_assert(FRAME_MAX == URDS_MIN_FRAME_SIZE, "urds.h states the default frame size");

/* The header flags that only our own protocol has. */
enum wire_flag {
    WIRE_EXTENDED = 0x08, /* ours: extensions holds a struct extension */
    /* The rest are ours too, and appear on control frames only. */
    WIRE_NOT_READING = 0x10,
    WIRE_GOODBYE = 0x20, /* the endpoint is closing */
    WIRE_IDLE = 0x40,    /* a goodbye from an endpoint that may be dialled again */
    WIRE_RESET = 0x80,
};

#define WIRE_CLOSE_FLAGS (WIRE_GOODBYE | WIRE_IDLE | WIRE_RESET)
#define WIRE_VERSION 1

/* Each side of a new link may send this many frames unasked, and never gives these back. */
#define BASE_CREDITS 2U

enum extension_kind {
    /* With a sequence. */
    EXTENSION_MESSAGE =
        1,          /* key: what its transfer used, or 0; address: the cookie offered, or 0 */
    EXTENSION_VOID, /* uses up the sequence, and delivers nothing */
    /* Without: transfers by copying. */
    EXTENSION_WRITE,
    EXTENSION_READ,
    EXTENSION_DATA,
    EXTENSION_DONE,
    EXTENSION_REFUSED,
};

struct extension {
    uint8_t kind, reserved[3];
    uint32_t key;
    uint64_t address;
};

/* Also sets WIRE_EXTENDED. */
void extension_write(struct wire_header *header, struct extension extension);
/* All zeros without WIRE_EXTENDED. */
struct extension extension_read(const struct wire_header *header);

enum hello_kind {
    HELLO_REQUEST = 1,
    HELLO_ACCEPT,
    HELLO_REFUSE_RACE, /* the other of two crossing dials wins */
    HELLO_REFUSE_VERSION,
    HELLO_REFUSE_FULL,
    HELLO_REFUSE_CLOSING,
    HELLO_REFUSE_MALFORMED,
};

/* Among the features: the sender's program is not reading, so the link starts without the base
 * credits. Otherwise every new link would add two frames to an inbox that is already full. */
#define HELLO_NO_CREDITS 0x1U

struct hello {
    uint8_t version, kind, tos;
    uint16_t source_port, destination_port;
    uint32_t features;
    uint32_t large_frame; /* as in struct transport */
    uint32_t attempt;     /* how many dials the sender has made to this peer */
    uint64_t incarnation; /* changes whenever the sender forgets what it received from this peer */
};

struct hello_bytes hello_encode(const struct hello *hello);
/* False if the bytes are not ours. Magic, version and kind keep their places in every version. */
bool hello_decode(struct hello *hello, const struct hello_bytes *bytes);
