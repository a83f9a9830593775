#include "rds/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <urds.h>

static _Thread_local char last_error[URDS_EVENT_TEXT];

int explain(int code, const char *format, ...)
{
    char text[sizeof(last_error)]; /* an argument may be the previous error */
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    memcpy(last_error, text, strlen(text) + 1);
    return code;
}

int refuse_null(const char *call, const char *what)
{
    return explain(-EINVAL, "%s needs %s, not NULL", call, what);
}

const char *refuse_null_text(const char *call, const char *what, char *text)
{
    refuse_null(call, what);
    if (text)
        text[0] = '\0';
    return text ? text : "";
}

const char *urds_last_error(void)
{
    return last_error;
}

int refuse_short_buffer(size_t length, size_t room)
{
    return explain(-EMSGSIZE,
                   "the next message has %zu bytes and the buffer only %zu; it stays queued for a "
                   "larger one",
                   length, room);
}
