/* The payload of a timed probe: a struct echo_stamp, and then the usual pattern. */
#pragma once

#include "common/base/pattern.h"

void payload_fill_timed(void *data, size_t length, uint64_t sequence);
bool payload_matches_timed(const void *data, size_t length, uint64_t sequence, uint64_t *delay_ns);
