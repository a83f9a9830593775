/* The handshake of a shm link. Each side sends one message on the socket, with some descriptors. */
#pragma once

#include "rds/socket/packet.h"
#include "rds/transport/transport.h"

#define SHM_HANDSHAKE_MAGIC 0x75726d31U /* changes with the layout of anything shared */

enum handshake_kind {
    SHM_HANDSHAKE_DIAL = 1, /* with the dialler's doorbell page */
    SHM_HANDSHAKE_ACCEPT,   /* with the acceptor's doorbell page, then the rings */
    SHM_HANDSHAKE_REJECT,   /* with no descriptor */
};

struct shm_handshake {
    uint32_t magic;
    uint16_t kind;
    uint16_t doorbell;         /* this link's bit in the sender's doorbell page */
    struct urds_addr from, to; /* only in a dial */
    struct hello_bytes hello;
};

/* Sends as many descriptors as the kind has. Returns 0 or -errno. */
int handshake_send(int socket, const struct shm_handshake *handshake, const int *fds);
/* Returns the number of descriptors, after checking that it is right for the kind. Returns -EPROTO
 * if the message is malformed. */
int handshake_receive(int socket, struct shm_handshake *handshake, int fds[PACKET_FDS_MAX]);
/* Reads one wake-up byte, which is all that may follow the handshake. Returns false if the peer has
 * closed the socket or sent anything else. */
bool wake_byte_take(int socket, bool trusted);
