/* rds-info --fabric and --route. */
#pragma once

#include "info/view/settings.h"

/* Returns the exit status. */
int fabric_run(const struct info_options *options);
