/* Works out in which direction a peer's probes were lost, from the counts in its answers. Probes
 * that a responder may have seen and then forgotten are given no direction. */
#pragma once

#include "common/datagram/wire.h"

/* It starts zeroed. */
struct tally {
    uint64_t sent; /* the probes that have left */
    int64_t first_sent_ns;
    bool has_count;
    bool covers_start;         /* the responder would have counted every probe before its first */
    struct packet_count count; /* the latest */
    struct number_window replies; /* these two are of the count's epoch */
    uint64_t answered;
    struct datagram_loss earlier; /* in earlier epochs */
};

/* Notes that the probe with the number sent + 1 has left. */
void tally_sent(struct tally *tally, int64_t now_ns);
/* Takes an untrusted PACKET_REPLY or PACKET_COUNT. */
void tally_answer(struct tally *tally, const struct packet *answer, int64_t now_ns);
/* The three parts never add up to more than was sent. */
struct datagram_loss tally_loss(const struct tally *tally);
