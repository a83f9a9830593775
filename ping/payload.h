/* What a ping carries. No two pings of a run have the same bytes, so an echo of a stale buffer is
 * caught, and a payload of at least PAYLOAD_TAG_BYTES says which ping it belongs to. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PAYLOAD_TAG_BYTES 8U

void payload_fill(void *data, size_t length, uint64_t sequence);
bool payload_matches(const void *data, size_t length, uint64_t sequence);
/* Reads the tag. A damaged one gives a number far from any that a run reaches. */
uint64_t payload_sequence(const void *data);

/* The same for a timed ping, which is at least a struct echo_stamp long. */
void payload_fill_timed(void *data, size_t length, uint64_t sequence);
bool payload_matches_timed(const void *data, size_t length, uint64_t sequence, uint64_t *delay_ns);
