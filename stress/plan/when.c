#include "stress/plan/when.h"

#include <stdio.h>

#include "common/base/number.h"

const char *when_wall_text(int64_t wall_ns, char text[WHEN_TEXT])
{
    char local[NUMBER_TEXT];
    const char *zone = number_local_time((uint64_t)wall_ns, local);
    snprintf(text, WHEN_TEXT, "%s %s", local, zone);
    return text;
}

const char *when_text(int64_t monotonic_ns, char text[WHEN_TEXT])
{
    return when_wall_text(clock_wall_ns() - (clock_now_ns() - monotonic_ns), text);
}
