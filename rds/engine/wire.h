/* The formats that two endpoints exchange. docs/internals/protocol.md is the specification. */
#pragma once

#include "rds/base/wire_header.h"
#include "rds/transport/transport.h"

#define FRAME_PAYLOAD (FRAME_MAX - HEADER_SIZE)
_Static_assert(FRAME_MAX == URDS_MIN_FRAME_SIZE, "urds.h states the default frame size");

/* The header flags that only our own protocol has. */
enum wire_flag {
    WIRE_EXTENDED = 0x08, /* the extensions field holds a struct extension */
    /* The remaining flags appear only on control frames. */
    WIRE_NOT_READING = 0x10,
    WIRE_GOODBYE = 0x20, /* the endpoint is closing */
    WIRE_IDLE = 0x40,    /* a goodbye from an endpoint that may be dialled again */
    WIRE_RESET = 0x80,
};

#define WIRE_CLOSE_FLAGS (WIRE_GOODBYE | WIRE_IDLE | WIRE_RESET)
#define WIRE_VERSION 1

/* Each side of a new link starts with this many credits, and never returns them. */
#define BASE_CREDITS 2U

enum extension_kind {
    /* The key is the one that the message's transfer used, and the address is the cookie that it
     * offers. Either may be 0. */
    EXTENSION_MESSAGE = 1,
    EXTENSION_VOID, /* uses up a sequence number, and delivers nothing */
    /* The next five kinds make transfers by copying (see copy.h). Their frames have no sequence
     * number. */
    EXTENSION_WRITE,
    EXTENSION_READ,
    EXTENSION_DATA,
    EXTENSION_DONE,
    EXTENSION_REFUSED,
    /* Stands for a message that the receiver is to fetch from this key and address. */
    EXTENSION_ANNOUNCEMENT,
    /* Has no sequence number. Its address field names a message that cannot be fetched. */
    EXTENSION_DECLINE,
};

struct extension {
    uint8_t kind, reserved[3];
    uint32_t key;
    uint64_t address;
};

/* Also sets WIRE_EXTENDED. */
void extension_write(struct wire_header *header, struct extension extension);
/* Returns all zeros if the header lacks WIRE_EXTENDED. */
struct extension extension_read(const struct wire_header *header);

enum hello_kind {
    HELLO_REQUEST = 1,
    HELLO_ACCEPT,
    HELLO_REFUSE_RACE, /* two dials crossed, and the other one wins */
    HELLO_REFUSE_VERSION,
    HELLO_REFUSE_FULL,
    HELLO_REFUSE_CLOSING,
    HELLO_REFUSE_MALFORMED,
    HELLO_REFUSE_FAMILY, /* the endpoint is bound to 0.0.0.0, and the dial came over IPv6 */
};

/* A feature bit. The sender's program is not reading, so the link starts without the base credits.
 * Otherwise every new link would add two frames to a receive queue that is already full. */
#define HELLO_NO_CREDITS 0x1U
/* A feature bit. The sender takes announcements. */
#define HELLO_RENDEZVOUS 0x2U

struct hello {
    uint8_t version, kind, tos;
    uint16_t source_port, destination_port;
    uint32_t features;
    uint32_t large_frame; /* as in struct transport */
    uint32_t attempt;     /* how many dials the sender has made to this peer */
    uint64_t incarnation; /* changes whenever the sender forgets what it received from this peer */
};

struct hello_bytes hello_encode(const struct hello *hello);
/* Returns false if the magic number is wrong. The magic, the version and the kind keep their
 * offsets in every version. */
bool hello_decode(struct hello *hello, const struct hello_bytes *bytes);
