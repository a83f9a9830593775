/* Closing the links that link_failed has marked. */
#pragma once

#include "rds/engine/engine.h"

/* Receives their last frames, which may include a goodbye, and then closes them all. */
void failed_links_close(struct engine *engine);
