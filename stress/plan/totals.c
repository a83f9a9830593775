#include "stress/plan/totals.h"

#include <math.h>

#include "common/base/clock.h"
#include "common/output/jsonl.h"

static const struct field totals_fields[] = {
    {"measured_ns", offsetof(struct totals, measured_ns), INT64_MAX},
    {"measured_acks", offsetof(struct totals, measured_acks), INT64_MAX},
    {"p99_ns", offsetof(struct totals, p99_ns), INT64_MAX},
    {"drained", offsetof(struct totals, drained), 1},
    {0},
};

const char *count_name(enum count count)
{
    static const char *const names[COUNTS] = {
        [COUNT_REQUESTS_SENT] = "requests_sent",
        [COUNT_REQUESTS_RECEIVED] = "requests_received",
        [COUNT_ACKS_SENT] = "acks_sent",
        [COUNT_ACKS_RECEIVED] = "acks_received",
        [COUNT_RTT_NS] = "rtt_sum_ns",
        [COUNT_SENDS_TIMED] = "sends_timed",
        [COUNT_SEND_NS] = "send_sum_ns",
        [COUNT_TRANSFERS_IN] = "transfers_in",
        [COUNT_TRANSFERS_OUT] = "transfers_out",
        [COUNT_LOST] = "lost",
        [COUNT_DUPLICATED] = "duplicated",
        [COUNT_REORDERED] = "reordered",
        [COUNT_CORRUPT] = "corrupt",
        [COUNT_STRAYS] = "strays",
        [COUNT_LINKS] = "links",
        [COUNT_BREAKS] = "breaks",
        [COUNT_RESET_BREAKS] = "breaks_by_reset",
        [COUNT_RESETS] = "resets",
    };
    return names[count];
}

double totals_rate(const struct totals *totals)
{
    if (!totals->measured_ns)
        return NAN;
    return (double)totals->measured_acks * NS_PER_S / (double)totals->measured_ns;
}

void totals_write(struct json_object *message, const struct totals *totals)
{
    fields_add(message, totals_fields, totals);
    for (enum count count = 0; count < COUNTS; count++)
        jsonl_add_uint(message, count_name(count), totals->counts.of[count]);
}

bool totals_read(struct json_object *message, struct totals *totals, struct verdict *why)
{
    /* The counts of many hosts are added up later, so each is limited to keep the sum from
     * overflowing. Sums of time are never added, only divided. */
    for (enum count count = 0; count < COUNTS; count++) {
        bool is_time = count == COUNT_RTT_NS || count == COUNT_SEND_NS;
        if (!field_read(message, count_name(count), is_time ? UINT64_MAX : UINT64_MAX / COUNTS,
                        &totals->counts.of[count], why))
            return false;
    }
    return fields_read(message, totals_fields, totals, why);
}
