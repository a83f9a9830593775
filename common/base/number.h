/* Numbers as users type and read them. A parser returns 0, -EINVAL for text that is no such
 * number, or -ERANGE for one that is too large, and writes its result only on success. */
#pragma once

#include <stdint.h>

#include "common/base/clock.h"

/* 20 years: a few such times can be added to a clock reading with no overflow. */
#define NUMBER_MAX_TIME_NS (INT64_C(7300) * 86400 * NS_PER_S)
#define NUMBER_TIME_HELP "A TIME is a number of seconds, or has a unit: us, ms, s, m, h or d.\n"

/* Decimal, 0x hex or 0 octal, then optionally k, m or g (2^10, 2^20, 2^30) in either case. */
int number_parse(const char *text, uint64_t max, uint64_t *value);
/* Seconds, or a number with a unit: us, usec, ms, msec, s, m, h or d. Only 0 gives 0. */
int number_parse_time(const char *text, int64_t *ns);
/* 0 to 100, with or without a percent sign. */
int number_parse_percent(const char *text, double *percent);

#define NUMBER_TEXT 32

/* "2026-03-01 14:02:07.125", in local time, from nanoseconds since 1970. Returns the time zone. */
const char *number_local_time(uint64_t wall_ns, char text[NUMBER_TEXT]);
/* "850 ns", "12.5 us", "3 ms", "2.25 s", "5 m 3 s" or "48 h 0 m". Returns text. */
const char *number_duration_text(int64_t ns, char text[NUMBER_TEXT]);
