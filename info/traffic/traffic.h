#pragma once

#include "info/view/settings.h"

/* --traffic: a table for each interval, or one for a command. Returns the exit status. */
int traffic_run(const struct info_options *options);
