/* Packets, and the descriptors in them, on abstract Unix sockets. Failures are -errno.
 *
 * Taking a packet off a socket closes, in the calling thread, any descriptors that came with it and
 * found no room. A packet is therefore peeked at first, and a bad one is left where it is, to go
 * with the socket (see disposal.h). */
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
/* Only for a packet that proved to be good. */
void packet_take(int socket);
