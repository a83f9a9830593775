/* The one message that each side of a shm link sends on its socket, with its descriptors. */
#pragma once

#include "rds/socket/packet.h"
#include "rds/transport/transport.h"

#define GREETING_MAGIC 0x75726d31U /* changes with the layout of anything shared */

enum greeting_kind {
    GREETING_DIAL = 1, /* with the dialler's board */
    GREETING_ACCEPT,   /* with the acceptor's board, then the rings */
    GREETING_REJECT,   /* with nothing */
};

struct greeting {
    uint32_t magic;
    uint16_t kind;
    uint16_t bell;             /* the link's, on the sender's board */
    struct urds_addr from, to; /* of a dial */
    struct hello_bytes hello;
};

/* Sends as many descriptors as the kind has. Returns 0 or -errno. */
int greeting_send(int socket, const struct greeting *greeting, const int *fds);
/* Returns how many descriptors came, which is right for the kind. -EPROTO: malformed. */
int greeting_receive(int socket, struct greeting *greeting, int fds[PACKET_FDS_MAX]);
/* Only single wake-up bytes follow the greeting. False at the end of them, or on anything else. */
bool wake_byte_take(int socket, bool trusted);
