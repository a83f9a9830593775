#include "stress/plan/when.h"

#include <stdio.h>

#include "common/base/clock.h"

const char *when_wall_text(int64_t wall_ns, char text[WHEN_TEXT])
{
    time_t seconds = wall_ns / NS_PER_S;
    struct tm local;
    localtime_r(&seconds, &local);
    size_t length = strftime(text, WHEN_TEXT, "%F %T", &local);
    snprintf(text + length, WHEN_TEXT - length, ".%03d %s", (int)(wall_ns % NS_PER_S / NS_PER_MS),
             local.tm_zone);
    return text;
}

const char *when_text(int64_t monotonic_ns, char text[WHEN_TEXT])
{
    return when_wall_text(clock_wall_ns() - (clock_now_ns() - monotonic_ns), text);
}
