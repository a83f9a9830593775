#include "stress/plan/totals.h"

#include <math.h>

#include "common/base/clock.h"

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
