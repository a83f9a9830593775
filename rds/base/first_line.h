/* Reads the one-line files of /proc and /sys. */
#pragma once

#include "rds/base/util.h"

#define FIRST_LINE_SIZE 80

/* The format gives the file's path. Returns line, which holds the first line without its newline,
 * or is empty if the file cannot be read. */
PRINTF_LIKE(2) const char *read_first_line(char line[FIRST_LINE_SIZE], const char *format, ...);
