#include "rds/base/error.h"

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

const char *urds_last_error(void)
{
    return last_error;
}
