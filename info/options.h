/* The command line of rds-info. */
#pragma once

#include "info/view/settings.h"

#define INFO_PROCEED (-1)

/* Returns INFO_PROCEED, or the exit status once it has printed help or an error. */
int info_options_parse(struct info_options *options, int argc, char **argv);
