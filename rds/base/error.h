/* The text behind urds_last_error. */
#pragma once

#include "rds/base/util.h"

/* Stores the message that urds_last_error will return on this thread, and returns code, which is a
 * negative errno. The message should give the cause and the remedy. Where a comment says that a
 * function "fails through explain()", it returns such a code and has stored such a message. */
PRINTF_LIKE(2) __attribute__((cold)) int explain(int code, const char *format, ...);
