#include "common/base/pattern.h"

#include <string.h>

/* Their product is 1 modulo 2^64, so each undoes the other. */
#define SCRAMBLE UINT64_C(0x9e3779b97f4a7c15)
#define UNSCRAMBLE UINT64_C(0xf1de83e19937733d)
#define WORD_STEP UINT64_C(0xd1b54a32d192ed03)

/* Only the sender interprets these words, so they can be in its own byte order. */
void payload_fill(void *data, size_t length, uint64_t sequence)
{
    uint8_t *next = data;
    uint64_t word = sequence * SCRAMBLE;
    for (; length >= sizeof(word); length -= sizeof(word), next += sizeof(word), word += WORD_STEP)
        memcpy(next, &word, sizeof(word));
    if (length)
        memcpy(next, &word, length);
}

bool payload_matches(const void *data, size_t length, uint64_t sequence)
{
    const uint8_t *next = data;
    uint64_t word = sequence * SCRAMBLE;
    for (; length >= sizeof(word); length -= sizeof(word), next += sizeof(word), word += WORD_STEP)
        if (memcmp(next, &word, sizeof(word)) != 0)
            return false;
    return length == 0 || memcmp(next, &word, length) == 0;
}

uint64_t payload_sequence(const void *data)
{
    uint64_t word;
    memcpy(&word, data, sizeof(word));
    return word * UNSCRAMBLE;
}
