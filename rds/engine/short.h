/* Copies a short payload without calling memcpy. A function whose only call is a tail call saves no
 * registers, and saving them would be a fifth of the cost of a short message. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "rds/base/util.h"

#define SHORT_MIN 32U
#define SHORT_MAX 64U

/* With memcpy in its place, gcc spends more instructions and registers on the addresses. */
typedef char short_move __attribute__((vector_size(16), aligned(1), may_alias));

ALWAYS_INLINE bool is_short(size_t length)
{
    return length - SHORT_MIN <= SHORT_MAX - SHORT_MIN;
}

/* Copies the first 32 bytes and the last 32, which overlap if the length is below SHORT_MAX. */
ALWAYS_INLINE void copy_short(void *to, const void *from, size_t length)
{
    char *target = to, *target_end = target + length;
    const char *source = from, *source_end = source + length;

    *(short_move *)target = *(const short_move *)source;
    ((short_move *)target)[1] = ((const short_move *)source)[1];
    ((short_move *)target_end)[-2] = ((const short_move *)source_end)[-2];
    ((short_move *)target_end)[-1] = ((const short_move *)source_end)[-1];
}
