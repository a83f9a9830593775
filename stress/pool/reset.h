/* --reset. Our links belong to the tasks, not to the kernel, so the command asks each run on this
 * host that goes to the given address to have its tasks reset them. A run listens on an abstract
 * Unix socket, and obeys only its own user and root. */
#pragma once

#include <sys/un.h>

#include "stress/plan/settings.h"
#include "stress/pool/pool.h"

struct reset_socket {
    int fd;                 /* -1 if closed */
    struct urds_addr local; /* the run's own address, with the control port */
    struct sockaddr_un requester;
    socklen_t requester_length; /* not 0 while the tasks carry out a request */
};

/* If the socket cannot be opened, the run goes on, but --reset cannot reach it. */
void reset_socket_open(struct reset_socket *reset_socket, const struct urds_addr *local,
                       const struct urds_addr *peer, uint64_t tos);
/* What to poll for requests, or -1. */
int reset_socket_fd(const struct reset_socket *reset_socket);
void reset_socket_serve(struct reset_socket *reset_socket, struct pool *pool);
/* Tells any command that is still waiting that there is nothing to reset. */
void reset_socket_close(struct reset_socket *reset_socket);

/* Carries out --reset. Returns the exit status. */
int reset_command(const struct reset_settings *options);
