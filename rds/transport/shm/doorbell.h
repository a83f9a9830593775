/* How a writer gets the attention of a reader that is not polling its ring.
 *
 * The reader shares a board with its peers, with one bell (a bit) per link, and watches a single
 * summary word however many links there are. Only when the board says that the reader is asleep
 * does a writer enter the kernel, to send a byte on the link's socket.
 *
 * Every access is sequentially consistent. A writer publishes its record, sets its bell and the
 * summary, then loads `asleep`. The reader stores `asleep`, then takes the summary and the bells
 * and reads the rings. In the one order of those accesses, either the writer's load follows the
 * reader's store and it sends the byte, or the reader finds the bell and with it the record. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define BELL_WORDS 64U
#define BELLS (BELL_WORDS * 64U)

struct bell_board {
    _Alignas(128) _Atomic uint64_t summary; /* bit n: words[n] may have a bell set */
    _Atomic uint64_t asleep;                /* 0, or a number that differs for every sleep */
    _Alignas(128) _Atomic uint64_t words[BELL_WORDS];
};

/* A writer's handle on one bell. */
struct bell {
    struct bell_board *board;
    uint32_t number; /* below BELLS */
    int socket;
};

void bell_ring(const struct bell *bell);
