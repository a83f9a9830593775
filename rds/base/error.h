/* The text behind urds_last_error. */
#pragma once

#include "rds/base/util.h"

/* Records the cause and remedy for this thread, and returns code, which is -errno. */
PRINTF_LIKE(2) __attribute__((cold)) int explain(int code, const char *format, ...);
