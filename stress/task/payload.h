/* The payloads of -v: 64-bit words that count up in large steps from a seed. Seeds differ for every
 * message of a run, so a stale, shifted or misdelivered piece of a payload is wrong in each word.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A hash in which, for a given key, different values give different results. The result can be used
 * as the next key. */
static inline uint64_t seed_mix(uint64_t key, uint64_t value)
{
    uint64_t mixed = (key ^ value) * UINT64_C(0xd6e8feb86659fd93);
    return (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

void seeded_payload_fill(uint8_t *payload, size_t length, uint64_t seed);
bool seeded_payload_matches(const uint8_t *payload, size_t length, uint64_t seed);
/* Slower than seeded_payload_matches. Returns how many bytes are wrong, and sets the offset of the
 * first. */
size_t seeded_payload_damage(const uint8_t *payload, size_t length, uint64_t seed, size_t *first);

/* The stock tool's payload, which is the same in every message. */
void stock_payload_fill(uint8_t *payload, size_t length);
/* The stock tool's RDMA data is one word, repeated. These two functions ignore a partial word at
 * the end. */
void stock_data_fill(uint8_t *data, size_t length, uint64_t word);
size_t stock_data_damage(const uint8_t *data, size_t length, uint64_t word, size_t *first);
/* Like seeded_payload_damage, but compares with the given bytes. */
size_t bytes_damage(const uint8_t *found, const uint8_t *expected, size_t length, size_t *first);
