/* The payloads of -v: 64-bit words that count up in large steps from a seed. Seeds differ for every
 * message of a run, so a stale, shifted or misdelivered piece of a payload is wrong in each word.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One to one in the value for each key. Its result can be the next key. */
static inline uint64_t seed_mix(uint64_t key, uint64_t value)
{
    uint64_t mixed = (key ^ value) * UINT64_C(0xd6e8feb86659fd93);
    return (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

void seeded_payload_fill(uint8_t *payload, size_t length, uint64_t seed);
bool seeded_payload_matches(const uint8_t *payload, size_t length, uint64_t seed);
/* The slow form: how many bytes are wrong, and the offset of the first. */
size_t seeded_payload_damage(const uint8_t *payload, size_t length, uint64_t seed, size_t *first);

/* The stock tool's payload, which is the same in every message. */
void stock_payload_fill(uint8_t *payload, size_t length);
/* Its RDMA data, which is one word over and over. These leave out a last partial word. */
void stock_data_fill(uint8_t *data, size_t length, uint64_t word);
size_t stock_data_damage(const uint8_t *data, size_t length, uint64_t word, size_t *first);
/* Like seeded_payload_damage, against any bytes. */
size_t bytes_damage(const uint8_t *found, const uint8_t *expected, size_t length, size_t *first);
