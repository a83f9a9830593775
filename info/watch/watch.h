/* --watch: links, rates and events, until a signal. */
#pragma once

#include "info/options.h"

/* Returns the exit status. */
int watch_run(const struct info_options *options);
