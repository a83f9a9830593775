#pragma once

#include "info/options.h"

/* --traffic: a table for each interval, or one for a command. Returns the exit status. */
int traffic_run(const struct info_options *options);
