/* The engine's timers. */
#pragma once

#include "rds/engine/engine.h"

/* Runs the timers of every peer and transport, and sets engine->next_timer. The engine must hold no
 * frame. */
void timers_sweep(struct engine *engine);
