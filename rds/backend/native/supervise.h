/* What the control thread does for one endpoint. */
#pragma once

#include "rds/backend/native/endpoint.h"

/* Returns the descriptor that should wake the thread for this endpoint, or -1. The time by which
 * to call again is in its supervision. */
int supervise(struct control_task *task, uint64_t now);
