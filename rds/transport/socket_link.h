/* What the two transports that use sockets, shm and tcp, have in common. */
#pragma once

#include "rds/transport/transport.h"

/* Each link has its own buffers, which block the sender when they are full. There is no shared
 * receive queue to protect, so the pool of credits is effectively unlimited. */
#define SOCKET_CREDIT_POOL (1U << 24)

/* Calls link_failed. action names the call that failed, and error is a positive errno. */
COLD void socket_link_failed(struct link *link, const char *action, int error);
