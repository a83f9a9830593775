/* Turning a peer's waiting messages, acknowledgements and credits into frames. */
#pragma once

#include "rds/engine/schedule.h"

/* Sends what the peer's credits and its link allow. */
void transmit(struct peer *peer);
void transmit_due(struct engine *engine);
