#include "common/datagram/tally.h"

#include <sys/param.h>

void tally_sent(struct tally *tally, int64_t now_ns)
{
    if (!tally->sent++)
        tally->first_sent_ns = now_ns;
}

struct datagram_loss tally_loss(const struct tally *tally)
{
    const struct packet_count *count = &tally->count;
    struct datagram_loss loss = tally->earlier;
    if (!tally->has_count)
        return loss;
    uint64_t room = tally->sent - loss.outbound - loss.inbound - loss.declined;
    uint64_t first = tally->covers_start ? 1 : MAX(count->first, 1);
    uint64_t covered = MIN(count->highest + 1 - first, room);
    uint64_t received = MIN(count->received, covered);
    uint64_t unanswered = received - MIN(tally->answered, received);
    uint64_t declined = MIN(count->declined, unanswered);
    loss.outbound += covered - received;
    loss.inbound += unanswered - declined;
    loss.declined += declined;
    return loss;
}

static void begin_epoch(struct tally *tally, const struct packet_count *count, int64_t now_ns)
{
    tally->earlier = tally_loss(tally);
    tally->covers_start =
        !tally->has_count && count->memory_ns >= (uint64_t)(now_ns - tally->first_sent_ns);
    tally->has_count = true;
    tally->count = *count;
    tally->replies = (struct number_window){0};
    tally->answered = 0;
}

void tally_answer(struct tally *tally, const struct packet *answer, int64_t now_ns)
{
    const struct packet_count *count = &answer->count;
    if (!tally->sent || count->highest > tally->sent)
        return;
    bool is_latest = count->highest >= tally->count.highest;
    if (!tally->has_count || count->epoch != tally->count.epoch) {
        if (!is_latest)
            return;
        begin_epoch(tally, count, now_ns);
    } else if (is_latest && count->received >= tally->count.received) {
        tally->count = *count;
    }
    if (answer->kind == PACKET_REPLY)
        tally->answered += number_window_add(&tally->replies, answer->number);
}
