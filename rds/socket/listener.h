/* A listening socket that hands over each new connection once its handshake has arrived. */
#pragma once

#include <urds.h>

#include "rds/socket/pending.h"

#define LISTEN_BACKLOG 4096 /* not SOMAXCONN, which is only 128 in glibc 2.28 */

struct listener {
    /* Set by the transport before listener_open. */
    uint32_t handshake_size;
    /* Takes over a non-blocking socket with at least handshake_size bytes to read. */
    void (*on_handshake)(struct listener *listener, int fd);
    /* Closes a socket that never sent enough. If this is NULL, close(2) is used. */
    void (*close_socket)(int fd);

    struct loop *loop;
    struct watch watch, retry;
    struct pending_list pending;
};

/* Listens on a bound, non-blocking socket, which it closes on failure. Up to max_pending
 * connections may be waiting for their handshake. Returns 0 or -errno. */
int listener_open(struct listener *listener, struct loop *loop, uint32_t max_pending, int fd);
void listener_close(struct listener *listener);
/* Explains why a transport could not listen, and returns the code. */
int listener_explain(int code, const char *transport, const struct urds_addr *local);
