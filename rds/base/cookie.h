/* A cookie holds a region's key in its low half, and in its high half the address by which devices
 * and peers know the region's first byte. */
#pragma once

#include <stdint.h>

/* A virtual address does not fit in a cookie, so a region is registered at its low 31 bits. Fewer
 * would not do: mlx4 maps memory in blocks of up to 2^31 bytes, and takes the offset within a block
 * from this address. If the bits differed, it would read and write the wrong physical pages. */
static inline uint32_t cookie_address_of(const void *memory)
{
    return (uint32_t)((uintptr_t)memory & INT32_MAX);
}

static inline uint64_t cookie_make(uint32_t key, uint32_t address)
{
    return (uint64_t)address << 32 | key;
}
