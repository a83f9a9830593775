/* Copies a short payload without calling memcpy. A function whose only call is a tail call saves no
 * registers, and saving them would be a fifth of the cost of a short message. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "rds/base/util.h"

#define SHORT_MIN 32U
#define SHORT_MAX 64U

ALWAYS_INLINE bool is_short(size_t length)
{
    return length - SHORT_MIN <= SHORT_MAX - SHORT_MIN;
}

/* This is two moves of a fixed size, which overlap if the length is below SHORT_MAX. */
ALWAYS_INLINE void copy_short(void *to, const void *from, size_t length)
{
    memcpy(to, from, SHORT_MIN);
    memcpy((char *)to + length - SHORT_MIN, (const char *)from + length - SHORT_MIN, SHORT_MIN);
}
