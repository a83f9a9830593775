/* What each fuzz target defines. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Calls emit once for each valid input that the fuzzer should start from. */
void fuzz_seeds(void (*emit)(const void *, size_t));
