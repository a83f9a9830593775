/* Packets on abstract Unix sockets, which may carry descriptors. Failures are -errno.
 *
 * When a packet is read, any descriptors in it that find no room are closed in the calling thread,
 * which can block. So we peek at a packet first, and leave a bad one queued until the socket is
 * closed (see deferred_close.h). */
#pragma once

#include <sys/types.h>

#define PACKET_FDS_MAX 2
#define PACKET_NAME_SIZE 107 /* what follows the zero byte that makes a name abstract */

/* What came with a packet. */
struct packet_ancillary {
    int fds[PACKET_FDS_MAX];
    int count;
    int flags; /* MSG_TRUNC, MSG_CTRUNC */
};

/* These give a non-blocking socket. */
int packet_bind(const char *name);
int packet_connect(const char *name);

int packet_send(int socket, const void *data, size_t length, const int *fds, int fd_count);
ssize_t packet_peek(int socket, void *data, size_t room, struct packet_ancillary *ancillary);
/* Removes the packet from the socket. Call it only after checking the packet with packet_peek. */
void packet_take(int socket);
