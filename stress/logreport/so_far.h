/* The figures of a record that has no summary, from its intervals. */
#pragma once

#include "stress/logreport/record.h"
#include "stress/plan/bandwidth.h"

/* NAN where the log has no interval yet. Rates are means over all the time, pauses included. */
struct so_far {
    double seconds, requests, requests_per_s;
    double worst_p99_us;
    struct port_total port; /* its loaded round trip is the median of the intervals' */
};

struct so_far so_far_of(const struct record *record);
struct json_object *so_far_to_json(const struct record *record);
/* The record's name, and the name and rate of its port if it logged exactly one. */
struct port_total record_port(const struct record *record);
