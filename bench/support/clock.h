/* Replaces the C library's monotonic clock, for the library under test too. */
#pragma once

#include <stdint.h>

/* From now on, time passes only through clock_advance. */
void clock_stop(void);
void clock_advance(uint64_t ns);
void clock_resume(void);
