/* What a failed system call means for a link. */
#pragma once

#include "rds/transport/transport.h"

/* error is a positive errno; action is what failed, such as "connect". */
COLD void socket_link_failed(struct link *link, const char *action, int error);
enum urds_reason socket_reason(int error);
