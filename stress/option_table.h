/* Every option of rds-stress, as data. */
#pragma once

#include "common/cli/options.h"

extern const struct option_table option_table;

void option_table_usage(FILE *to);
