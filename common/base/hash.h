/* 64-bit FNV-1a. It is quick, and no defence against text that was chosen to collide. */
#pragma once

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>

/* The mesh orders its hosts by this, and nodes of different versions must agree on that order. So
 * the values can never change. */
static inline uint64_t hash_text(const char *text, bool ignores_case)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *text; text++) {
        unsigned char byte = (unsigned char)*text;
        hash = (hash ^ (ignores_case ? (uint64_t)tolower(byte) : byte)) * UINT64_C(0x100000001b3);
    }
    return hash;
}
