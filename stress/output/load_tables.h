/* A cluster's ports and pairs as text, for a live run and for --report.
 *
 * A large run's table has only the slowest ports, and only a small run gets a matrix of each
 * figure. */
#pragma once

#include <stdio.h>

#include "stress/plan/loads.h"

/* A row for each port of the subnet, or in a large cluster for the slowest. Then, in a small one,
 * the matrix of each figure. */
void load_tables_print(const struct loads *loads, size_t subnet, FILE *to);
