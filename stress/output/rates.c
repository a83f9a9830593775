#include "stress/output/rates.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/base/clock.h"

static double ratio(double amount, double per)
{
    return per > 0 ? amount / per : NAN;
}

struct row_rates rates_between(const struct plan *plan, const struct sample *from,
                               const struct sample *to)
{
    double grown[COUNTS], ns = (double)(to->time_ns - from->time_ns), seconds = ns / NS_PER_S;
    for (enum count count = 0; count < COUNTS; count++)
        grown[count] = (double)(to->counts.of[count] - from->counts.of[count]);
    double bytes =
        (grown[COUNT_REQUESTS_SENT] + grown[COUNT_REQUESTS_RECEIVED]) * (double)plan->request_size +
        (grown[COUNT_ACKS_SENT] + grown[COUNT_ACKS_RECEIVED]) * (double)plan->ack_size;
    double transfer_kib = (double)plan_transfer_bytes(plan) / 1024;
    double spare = ratio((double)(to->spare_ns - from->spare_ns), ns);
    return (struct row_rates){
        .seconds = seconds,
        .sent = ratio(grown[COUNT_REQUESTS_SENT], seconds),
        .received = ratio(grown[COUNT_REQUESTS_RECEIVED], seconds),
        .answered = ratio(grown[COUNT_ACKS_RECEIVED], seconds),
        .kib = ratio(bytes / 1024, seconds),
        .kib_in = ratio(grown[COUNT_TRANSFERS_IN] * transfer_kib, seconds),
        .kib_out = ratio(grown[COUNT_TRANSFERS_OUT] * transfer_kib, seconds),
        .send_us = ratio(grown[COUNT_SEND_NS] / NS_PER_US, grown[COUNT_SENDS_TIMED]),
        .rtt_us = ratio(grown[COUNT_RTT_NS] / NS_PER_US, grown[COUNT_ACKS_RECEIVED]),
        .cpu_percent = to->spare_ns < 0 ? NAN : fmax(100 * (1 - spare), 0),
    };
}

double rates_or(double value, double unmeasured)
{
    return isnan(value) ? unmeasured : value;
}

const char *rates_row_text(const struct plan *plan, const struct row_rates *rates,
                           char text[RATES_TEXT])
{
    snprintf(text, RATES_TEXT, "%4" PRIu64 " %6.0f %6.0f %10.2f %10.2f %10.2f %7.2f %8.2f %5.2f",
             plan->tasks, rates_or(rates->sent, 0), rates_or(rates->received, 0),
             rates_or(rates->kib, 0), rates_or(rates->kib_in, 0), rates_or(rates->kib_out, 0),
             rates_or(rates->send_us, 0), rates_or(rates->rtt_us, 0),
             rates_or(rates->cpu_percent, -1));
    return text;
}
