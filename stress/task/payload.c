#include "stress/task/payload.h"

#include <string.h>

#define STEP UINT64_C(0x9e3779b97f4a7c15)
#define INLINE static inline __attribute__((always_inline))

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "payload words are little-endian");

/* The compiler maps this to one AVX2 register, or to two of SSE2 or NEON. */
typedef uint64_t words __attribute__((vector_size(32)));

static uint8_t byte_at(uint64_t seed, size_t offset)
{
    return (uint8_t)((seed + offset / 8 * STEP) >> offset % 8 * 8);
}

/* In both loops the last vector may overlap the one before, which leaves under 8 odd bytes. */
#define WORDS_AT(seed, offset)                                                                     \
    ((words){0, STEP, 2 * STEP, 3 * STEP} + ((seed) + (offset) / 8 * STEP))

INLINE void fill_words(uint8_t *payload, size_t length, uint64_t seed)
{
    size_t last = length - sizeof(words);
    words next = WORDS_AT(seed, 0), end = WORDS_AT(seed, last);
#pragma GCC unroll 4
    for (size_t at = 0; at < last; at += sizeof(words), next += 4 * STEP)
        memcpy(payload + at, &next, sizeof(words));
    memcpy(payload + last, &end, sizeof(words));
}

INLINE bool words_match(const uint8_t *payload, size_t length, uint64_t seed)
{
    size_t last = length - sizeof(words);
    words next = WORDS_AT(seed, 0), found;
    memcpy(&found, payload + last, sizeof(words));
    words wrong = found ^ WORDS_AT(seed, last);
#pragma GCC unroll 4
    for (size_t at = 0; at < last; at += sizeof(words), next += 4 * STEP) {
        memcpy(&found, payload + at, sizeof(words));
        wrong |= found ^ next;
    }
    return !(wrong[0] | wrong[1] | wrong[2] | wrong[3]);
}

#ifdef __x86_64__
#define WIDE __attribute__((target("avx2")))
#define HAS_WIDE __builtin_cpu_supports("avx2")
#else
#define WIDE
#define HAS_WIDE false
#endif

WIDE static void fill_wide(uint8_t *payload, size_t length, uint64_t seed)
{
    fill_words(payload, length, seed);
}

WIDE static bool wide_match(const uint8_t *payload, size_t length, uint64_t seed)
{
    return words_match(payload, length, seed);
}

static size_t bulk_of(size_t length)
{
    return length < sizeof(words) ? 0 : length - length % 8;
}

void seeded_payload_fill(uint8_t *payload, size_t length, uint64_t seed)
{
    size_t bulk = bulk_of(length);
    if (bulk && HAS_WIDE)
        fill_wide(payload, bulk, seed);
    else if (bulk)
        fill_words(payload, bulk, seed);
    for (size_t at = bulk; at < length; at++)
        payload[at] = byte_at(seed, at);
}

bool seeded_payload_matches(const uint8_t *payload, size_t length, uint64_t seed)
{
    size_t bulk = bulk_of(length);
    for (size_t at = bulk; at < length; at++)
        if (payload[at] != byte_at(seed, at))
            return false;
    return !bulk || (HAS_WIDE ? wide_match(payload, bulk, seed) : words_match(payload, bulk, seed));
}

size_t seeded_payload_damage(const uint8_t *payload, size_t length, uint64_t seed, size_t *first)
{
    size_t wrong = 0;
    for (size_t at = 0; at < length; at++)
        if (payload[at] != byte_at(seed, at) && wrong++ == 0)
            *first = at;
    return wrong;
}

void stock_payload_fill(uint8_t *payload, size_t length)
{
    for (size_t at = 0; at < length; at++)
        payload[at] = (uint8_t)(at ? 41 * (payload[at - 1] + 3U) + at / 256 : 11);
}

void stock_data_fill(uint8_t *data, size_t length, uint64_t word)
{
    for (size_t at = 0; at + sizeof(word) <= length; at += sizeof(word))
        memcpy(data + at, &word, sizeof(word));
}

size_t stock_data_damage(const uint8_t *data, size_t length, uint64_t word, size_t *first)
{
    size_t wrong = 0, within = 0;
    for (size_t at = 0; at + sizeof(word) <= length; at += sizeof(word)) {
        if (memcmp(data + at, &word, sizeof(word)) == 0)
            continue;
        size_t here = bytes_damage(data + at, (const uint8_t *)&word, sizeof(word), &within);
        if (!wrong)
            *first = at + within;
        wrong += here;
    }
    return wrong;
}

size_t bytes_damage(const uint8_t *found, const uint8_t *expected, size_t length, size_t *first)
{
    size_t wrong = 0;
    for (size_t at = 0; at < length; at++)
        if (found[at] != expected[at] && wrong++ == 0)
            *first = at;
    return wrong;
}
