/* The input is a series of headers, which a responder and a prober both receive. The responder
 * answers only requests, and with something that is no request. The prober never
 * finds more probes lost than it sent. */
#include <stdlib.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/datagram/sessions.h"
#include "common/datagram/tally.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    unsigned char series[PACKET_GROUP][DATAGRAM_MIN_BYTES];
    for (unsigned kind = PACKET_PROBE; kind <= PACKET_GROUP; kind++)
        packet_write(
            series[kind - 1],
            &(struct packet){.kind = kind,
                             .length = DATAGRAM_MIN_BYTES,
                             .number = kind,
                             .count = {.epoch = kind / 4, 1, kind, kind / 2, 0, NS_PER_S}});
    emit(series, sizeof(series));
}

static void check_answer(const struct packet *request, const struct packet *answer)
{
    unsigned char bytes[DATAGRAM_MIN_BYTES];
    struct packet read;
    packet_write(bytes, answer);
    if (!packet_is_request(request) || !packet_read(&read, bytes, sizeof(bytes)) ||
        packet_is_request(&read) || read.kind == PACKET_GROUP || read.session != request->session ||
        read.sequence != request->sequence)
        abort();
}

static void check_loss(const struct tally *tally)
{
    struct datagram_loss loss = tally_loss(tally);
    if (loss.outbound > tally->sent || loss.inbound > tally->sent || loss.declined > tally->sent ||
        loss.outbound + loss.inbound + loss.declined > tally->sent)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct sessions sessions;
    struct tally tally = {0};
    memset(&sessions, 0, sizeof(sessions));
    for (size_t at = 0; at < size; at += DATAGRAM_MIN_BYTES) {
        struct packet packet, answer;
        int64_t now_ns = NS_PER_S + (int64_t)at;
        tally_sent(&tally, now_ns);
        if (!packet_read(&packet, data + at, size - at))
            continue;
        answer = packet;
        if (sessions_answer(&sessions, &answer, now_ns))
            check_answer(&packet, &answer);
        if (answer.kind == PACKET_REPLY || answer.kind == PACKET_COUNT)
            tally_answer(&tally, &answer, now_ns);
        check_loss(&tally);
    }
    return 0;
}
