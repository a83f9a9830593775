/* Everything that happens because time has passed. */
#pragma once

#include "rds/engine/engine.h"

/* Visits every peer and transport, and sets engine->next_timer. The engine holds no frame. */
void timers_sweep(struct engine *engine);
