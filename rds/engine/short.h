/* Copies a short payload without calling memcpy. A function whose only call is a tail call saves no
 * registers, and saving them would be a fifth of the cost of a short message. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "rds/base/util.h"

/* The longest payload that copy_short takes: 256 bytes, or 128 on an x86 without AVX. */
extern __attribute__((visibility("hidden"))) size_t short_max;

/* With memcpy in its place, gcc spends more instructions and registers on the addresses. */
typedef char short_move __attribute__((vector_size(16), aligned(1), may_alias));

ALWAYS_INLINE bool is_short(size_t length)
{
    return length <= short_max;
}

/* Copies so many moves from the start and as many from the end. The two runs may overlap. */
ALWAYS_INLINE void copy_both_ends(char *to, const char *from, size_t length, int moves)
{
#pragma GCC unroll 8
    for (int i = 0; i < moves; i++) {
        ((short_move *)to)[i] = ((const short_move *)from)[i];
        ((short_move *)(to + length))[-1 - i] = ((const short_move *)(from + length))[-1 - i];
    }
}

/* The library is built for any x86, so the compiler cannot be asked for AVX's wider moves. A
 * sanitizer does not see into assembly, and gets the plain ones. */
ALWAYS_INLINE void copy_above_128(char *to, const char *from, size_t length)
{
#if defined(__x86_64__) && !defined(__AVX__) && !defined(__SANITIZE_ADDRESS__)
    __asm__ volatile(".irp at, 0, 32, 64, 96\n"
                     "vmovdqu \\at(%1), %%ymm0\n"
                     "vmovdqu \\at-128(%1,%2), %%ymm1\n"
                     "vmovdqu %%ymm0, \\at(%0)\n"
                     "vmovdqu %%ymm1, \\at-128(%0,%2)\n"
                     ".endr\n"
                     "vzeroupper"
                     :
                     : "r"(to), "r"(from), "r"(length)
                     : "xmm0", "xmm1", "memory");
#else
    copy_both_ends(to, from, length, 8);
#endif
}

ALWAYS_INLINE void copy_below_16(char *to, const char *from, size_t length)
{
    if (length >= 8) {
        memcpy(to, from, 8);
        memcpy(to + length - 8, from + length - 8, 8);
    } else if (length >= 4) {
        memcpy(to, from, 4);
        memcpy(to + length - 4, from + length - 4, 4);
    } else if (length) {
        to[0] = from[0];
        to[length / 2] = from[length / 2];
        to[length - 1] = from[length - 1];
    }
}

ALWAYS_INLINE void copy_short(void *to, const void *from, size_t length)
{
    if (length > 128)
        copy_above_128(to, from, length);
    else if (likely(length - 32 <= 32))
        copy_both_ends(to, from, length, 2);
    else if (length > 64)
        copy_both_ends(to, from, length, 4);
    else if (length >= 16)
        copy_both_ends(to, from, length, 1);
    else
        copy_below_16(to, from, length);
}
