/* The output of --paths, which is the same in every program. */
#pragma once

#include <stdio.h>

#include "common/output/jsonl.h"
#include "common/paths/path_verdict.h"

/* Prints a row for each path, or in a large run only for those that lost something, and then the
 * links that were covered. */
void path_report_print(const struct path_verdict *verdict, FILE *to);
/* Writes a "path" line for each path, or only for those that lost something. */
void path_report_write(const struct path_verdict *verdict, struct jsonl *out, bool only_lossy);
/* Adds "coverage" to a summary. */
void path_report_add_coverage(struct json_object *summary, const struct path_verdict *verdict);
