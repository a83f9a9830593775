/* The text behind urds_last_error. */
#pragma once

#include "rds/base/util.h"

/* Stores the message that urds_last_error will return on this thread, and returns code, which is a
 * negative errno. The message should give the cause and the remedy. Where a comment says that a
 * function "fails through explain()", it returns such a code and has stored such a message. */
PRINTF_LIKE(2) __attribute__((cold)) int explain(int code, const char *format, ...);
/* Fails with -EINVAL, because a public call was given NULL where it needs what is named. */
__attribute__((cold)) int refuse_null(const char *call, const char *what);
/* The same for a call that writes text to a buffer and returns it. The result is an empty string,
 * so that a caller who prints it does not crash. */
__attribute__((cold)) const char *refuse_null_text(const char *call, const char *what, char *text);
/* Fails with -EMSGSIZE, because the next message does not fit the caller's buffer. */
__attribute__((cold)) int refuse_short_buffer(size_t length, size_t room);
