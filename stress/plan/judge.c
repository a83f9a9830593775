#include "stress/plan/judge.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/base/number.h"
#include "common/measure/thresholds.h"

uint64_t judge_sum(const struct run_side *sides, size_t count, enum count what)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += sides[i].totals.counts.of[what];
    return sum;
}

static uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* Both ends of a link see it break, so this takes the largest count of any side, not the sum. A
 * reset can break a link before the other end learns that it was a reset, so each reset done
 * anywhere excuses one break. */
struct reconnects judge_reconnects(const struct run_side *sides, size_t count)
{
    uint64_t resets = judge_sum(sides, count, COUNT_RESETS);
    struct reconnects found = {0};
    for (size_t i = 0; i < count; i++) {
        const uint64_t *of = sides[i].totals.counts.of;
        uint64_t excused = MAX(of[COUNT_RESET_BREAKS], resets);
        found.all = MAX(found.all, of[COUNT_BREAKS]);
        found.unrequested = MAX(found.unrequested, excess(of[COUNT_BREAKS], excused));
    }
    return found;
}

void judge_faults(struct verdict *verdict, const struct run_side *sides, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (enum count fault = COUNT_LOST; fault <= COUNT_CORRUPT; fault++) {
            uint64_t messages = sides[i].totals.counts.of[fault];
            if (messages)
                verdict_fail(verdict, "%" PRIu64 " %s to %s %s %s", messages,
                             messages == 1 ? "message" : "messages", sides[i].name,
                             messages == 1 ? "was" : "were", count_name(fault));
        }
    }
}

static void judge_balance(struct verdict *verdict, const struct run_side *sides, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (counts_faults(&sides[i].totals.counts))
            return;
    uint64_t sent = judge_sum(sides, count, COUNT_REQUESTS_SENT);
    uint64_t arrived = judge_sum(sides, count, COUNT_REQUESTS_RECEIVED);
    uint64_t acked = judge_sum(sides, count, COUNT_ACKS_SENT);
    uint64_t answered = judge_sum(sides, count, COUNT_ACKS_RECEIVED);
    uint64_t in = judge_sum(sides, count, COUNT_TRANSFERS_IN);
    uint64_t out = judge_sum(sides, count, COUNT_TRANSFERS_OUT);
    if (sent != arrived || arrived != acked || acked != answered)
        verdict_fail(verdict,
                     "the totals disagree: %" PRIu64 " requests were sent and %" PRIu64
                     " arrived; %" PRIu64 " acks were sent and %" PRIu64 " arrived",
                     sent, arrived, acked, answered);
    else if (!answered)
        verdict_fail(verdict, "nothing moved: no request was answered");
    else if (in != out)
        verdict_fail(verdict,
                     "the totals disagree: %" PRIu64 " RDMA transfers left and %" PRIu64 " arrived",
                     out, in);
}

static void judge_speed(struct verdict *verdict, const struct limits *limits,
                        const struct run_side *side)
{
    char measured[NUMBER_TEXT], limit[NUMBER_TEXT];
    double rate = side->totals.measured_ns ? totals_rate(&side->totals) : 0;
    if (rate < (double)limits->min_rate)
        verdict_fail(verdict, "%s made %.1f requests/s, below --min-rate %" PRIu64, side->name,
                     rate, limits->min_rate);
    if (p99_exceeds_limit((double)side->totals.p99_ns, (int64_t)limits->max_p99_ns))
        verdict_fail(verdict,
                     "the 99th percentile of the round trip at %s is %s, above --max-p99 %s",
                     side->name, number_duration_text((int64_t)side->totals.p99_ns, measured),
                     number_duration_text((int64_t)limits->max_p99_ns, limit));
}

void judge_run(struct verdict *verdict, const struct limits *limits, const struct run_side *sides,
               size_t count)
{
    if (count > 1)
        judge_balance(verdict, sides, count);
    for (size_t i = 0; i < count; i++) {
        if (!sides[i].totals.drained)
            verdict_fail(verdict, "%s did not account for every message", sides[i].name);
        if (sides[i].requests && !sides[i].totals.counts.of[COUNT_REQUESTS_SENT] &&
            judge_sum(sides, count, COUNT_REQUESTS_SENT))
            verdict_fail(verdict, "nothing moved from %s: it sent no request", sides[i].name);
        if (sides[i].requests)
            judge_speed(verdict, limits, &sides[i]);
    }
    uint64_t unrequested = judge_reconnects(sides, count).unrequested;
    if (unrequested > limits->max_reconnects)
        verdict_fail(verdict,
                     "reconnects that nobody asked for: %" PRIu64
                     ", above --max-reconnects %" PRIu64 "; rds-info --history gives the causes",
                     unrequested, limits->max_reconnects);
}
