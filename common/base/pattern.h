/* The payload of a probe. No two probes to a target have the same bytes, so an echo of a stale
 * buffer is caught. A payload of at least PAYLOAD_TAG_BYTES begins with a tag, which encodes the
 * probe's sequence number. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PAYLOAD_TAG_BYTES 8U

void payload_fill(void *data, size_t length, uint64_t sequence);
bool payload_matches(const void *data, size_t length, uint64_t sequence);
/* Decodes the tag. A damaged tag gives a sequence number far above any that a run reaches. */
uint64_t payload_sequence(const void *data);
