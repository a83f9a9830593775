/* The figures of a row, from the samples at its two ends. */
#pragma once

#include "stress/plan/outcome.h"

/* A figure that was not measured is NAN. */
struct row_rates {
    double seconds;
    double sent, received, answered; /* requests a second */
    double kib;                      /* KiB a second of requests and acks, in both directions */
    double kib_in, kib_out;          /* KiB a second of RDMA transfers */
    double send_us, rtt_us, cpu_percent;
};

struct row_rates rates_between(const struct plan *plan, const struct sample *from,
                               const struct sample *to);

#define RATES_TEXT 256

/* The stock columns, with no newline. Returns text. */
const char *rates_row_text(const struct plan *plan, const struct row_rates *rates,
                           char text[RATES_TEXT]);
/* Replaces NAN by the given value, for the stock formats, which cannot say "not measured". */
double rates_or(double value, double unmeasured);
