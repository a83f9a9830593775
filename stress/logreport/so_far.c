#include "stress/logreport/so_far.h"

#include <json-c/linkhash.h>
#include <math.h>

#include "common/measure/quantile.h"
#include "common/output/json_read.h"
#include "common/output/jsonl.h"

struct port_total record_port(const struct record *record)
{
    struct port_total port = {record_name(record), NULL, NAN, NAN, NAN, NAN, NAN};
    if (!record->ports || json_object_object_length(record->ports) != 1)
        return port;
    json_object_object_foreach(record->ports, name, line) {
        struct json_object *reading = value_at(line, "before");
        port.port = name;
        if (string_is(reading, "state", "ACTIVE") && number_at(reading, "rate_gbps") > 0)
            port.rate = number_at(reading, "rate_gbps") * BYTES_PER_GBIT;
    }
    return port;
}

struct so_far so_far_of(const struct record *record)
{
    const struct interval_sums *sums = &record->sums;
    struct so_far so_far = {NAN, NAN, NAN, NAN, record_port(record)};
    float medians[RECORD_MAX_POINTS];
    size_t count = 0;
    if (!(sums->seconds > 0))
        return so_far;
    double request = number_at(record->start, "request_bytes");
    double ack = number_at(record->start, "ack_bytes");
    so_far.seconds = sums->seconds;
    so_far.requests = sums->answered;
    so_far.requests_per_s = sums->answered / sums->seconds;
    so_far.port.sent =
        (sums->answered * request + sums->served * ack + sums->rdma_out) / sums->seconds;
    so_far.port.received =
        (sums->served * request + sums->answered * ack + sums->rdma_in) / sums->seconds;
    for (size_t i = 0; i < record->point_count; i++) {
        so_far.worst_p99_us = fmax(so_far.worst_p99_us, record->points[i].of[FIGURE_TAIL]);
        if (!isnan(record->points[i].of[FIGURE_RTT]))
            medians[count++] = record->points[i].of[FIGURE_RTT];
    }
    quantile_sort(medians, count);
    so_far.port.loaded_rtt_us = quantile_median(medians, count);
    return so_far;
}

struct json_object *so_far_to_json(const struct record *record)
{
    struct so_far so_far = so_far_of(record);
    struct json_object *object = json_object_new_object();
    jsonl_add_string(object, "host", so_far.port.host);
    jsonl_add_double(object, "duration_s", so_far.seconds);
    jsonl_add_double(object, "planned_s", seconds_at(record->start, "planned_s"));
    jsonl_add_double(object, "received", round(so_far.requests));
    jsonl_add_double(object, "requests_per_s", so_far.requests_per_s);
    jsonl_add_double(object, "loaded_rtt_us", so_far.port.loaded_rtt_us);
    jsonl_add_double(object, "worst_p99_us", so_far.worst_p99_us);
    jsonl_add_uint(object, "outages", record->outage_count);
    return object;
}
