/* -N: the views of every network namespace that has a process.
 *
 * This namespace comes first. The kernel's counters and some of its tables are the same in all. */
#pragma once

#include "info/options.h"

/* Returns the exit status. It leaves the process in the last namespace. */
int namespaces_show(const struct info_options *options);
