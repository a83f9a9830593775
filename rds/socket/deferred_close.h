/* Closing descriptors that a peer has sent. Such a close can block for as long as the sender likes:
 * the descriptor may be a socket set to linger, or a file on the sender's own FUSE mount. Closing a
 * Unix socket with such a descriptor still queued can block too. Short-lived threads do those
 * closes. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether a user could signal or trace this process anyway. */
bool user_is_trusted(uid_t user);
/* The user at the other end of a Unix socket, or (uid_t)-1. */
uid_t peer_user(int socket);

void deferred_close(int fd);
void deferred_close_all(const int *fds, int count);
/* The peer sees the hang-up before this returns. */
void deferred_close_socket(int socket);
