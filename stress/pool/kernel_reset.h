/* The part of --reset that does what the stock tool does: it resets a connection of kernel RDS,
 * whichever programs are using it. */
#pragma once

#include "stress/plan/settings.h"

/* Returns how many connections it reset, or -errno once it has printed why it could not. A host
 * with no kernel RDS has no connections. */
int kernel_reset_connections(const struct reset_settings *options);
