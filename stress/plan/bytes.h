/* Big-endian integers of 1 to 8 bytes, at any alignment. A constant width costs one swap. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

static inline void bytes_put(uint8_t *at, size_t width, uint64_t value)
{
    uint64_t big = htobe64(value << (64 - 8 * width));
    memcpy(at, &big, width);
}

static inline uint64_t bytes_get(const uint8_t *at, size_t width)
{
    uint64_t big = 0;
    memcpy(&big, at, width);
    return be64toh(big) >> (64 - 8 * width);
}
