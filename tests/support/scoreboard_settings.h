/* The settings that both scoreboards take from the environment. scoreboard_test.c lists them. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

static inline double setting(const char *name, double otherwise)
{
    const char *text = getenv(name);
    return text ? atof(text) : otherwise;
}

static inline uint64_t seed_of(uint64_t table, size_t run)
{
    return table << 32 | (run + (uint64_t)setting("SCOREBOARD_FIRST", 0));
}
