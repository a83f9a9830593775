/* Copying a short payload with no call. A function that makes no call but its last saves no
 * registers, which is a fifth of the cost of a short message. */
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

/* Two moves of a fixed size, which overlap as much as they must. */
ALWAYS_INLINE void copy_short(void *to, const void *from, size_t length)
{
    memcpy(to, from, SHORT_MIN);
    memcpy((char *)to + length - SHORT_MIN, (const char *)from + length - SHORT_MIN, SHORT_MIN);
}
