/* --watch: links, rates and events, until a signal. */
#pragma once

#include "info/view/settings.h"

/* Returns the exit status. */
int watch_run(const struct info_options *options);
