/* -N: the views of every network namespace that has a process. */
#pragma once

#include "info/options.h"

/* Returns the exit status. It leaves the process in the last namespace. */
int namespaces_show(const struct info_options *options);
