/* Whether the figures of a cluster run show a processor's speed, and not the fabric's. That is so
 * if some node's tasks had next to no idle time, although its port was not full. */
#pragma once

#include "stress/cluster/state.h"

#define PROCESSOR_LIMIT_TEXT 640

/* Writes one sentence with the busiest such node and the remedy. Returns NULL if there is none. */
const char *processor_limit_text(const struct cluster_state *cluster,
                                 char text[PROCESSOR_LIMIT_TEXT]);
