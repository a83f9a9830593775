/* Dates and times for messages, in a form that operators can match with other logs. */
#pragma once

#include <stdint.h>

#define WHEN_TEXT 48

/* "2026-03-01 14:02:07.125 UTC", in local time, from nanoseconds since 1970. Returns text. */
const char *when_wall_text(int64_t wall_ns, char text[WHEN_TEXT]);
/* The same, from a reading of clock_now_ns. */
const char *when_text(int64_t monotonic_ns, char text[WHEN_TEXT]);
