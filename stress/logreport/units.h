/* Figures from a log as people read them. NAN gives "-". */
#pragma once

#include "stress/logreport/pairs.h"

/* By value, so that several can stand in one printf. */
struct short_text {
    char text[64];
};

struct short_text units_count(double count);
/* "12.5k", "3.2M" */
struct short_text units_rate(double per_s);
struct short_text units_us(double us);
struct short_text units_seconds(double seconds);
struct short_text units_bandwidth(double bytes_per_s);
struct short_text units_metric(enum metric metric, double value);
struct short_text units_moment(double since_1970_s);
/* "+12.5%", "4.2 times" */
struct short_text units_change(double before, double now);

const char *metric_name(enum metric metric);
/* How many times worse than the reference a value is; NAN if either is unknown. */
double metric_badness(enum metric metric, double value, double reference);
