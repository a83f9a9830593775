#pragma once

#include "info/view/settings.h"

/* --check: whether this host is ready, and how to mend what is not. Returns the exit status. */
int check_run(const struct info_options *options);
