/* The parts of the output that rds-ping and rds-stress share: the path, link events and the
 * summary. */
#pragma once

#include <urds.h>

#include "common/base/histogram.h"
#include "common/output/jsonl.h"
#include "common/output/verdict.h"

#define SUMMARY_FORMAT 1
#define SUMMARY_UNMEASURED UINT64_MAX /* a count that is printed as null */

struct summary {
    const struct verdict *verdict;
    const struct urds_path *path; /* NULL if the run never had one */
    uint64_t sent, received, lost, duplicated, reordered, corrupt, reconnects;
    const struct histogram *rtt; /* NULL or empty gives nulls */
    double requests_per_s;       /* NAN if not measured */
};

/* The last line of a run. The caller may add members, then gives it to jsonl_write, or to
 * jsonl_stream_begin if it ends in "pairs". */
struct json_object *summary_line(const struct summary *summary);
/* A "link_up", "link_down", "undeliverable" or "events_dropped" line. */
struct json_object *summary_event_line(const struct urds_event *event);
/* Adds "verdict" and "reasons". */
void summary_add_verdict(struct json_object *to, const struct verdict *verdict);
/* Adds "path", which is null for NULL. */
void summary_add_path(struct json_object *to, const struct urds_path *path);
/* Adds "rtt_us". */
void summary_add_rtt(struct json_object *to, const struct histogram *rtt);
/* Adds "time_s", from nanoseconds since 1970. */
void summary_add_time(struct json_object *to, int64_t wall_ns);

#define SUMMARY_TEXT 256

/* "verbs, rxe0 port 1, GID ::ffff:192.0.2.1, MTU 4096" or "shm". Returns text. */
const char *summary_path_text(const struct urds_path *path, char text[SUMMARY_TEXT]);
/* "min 1.9, p50 2.1, p99 3.0, p99.9 5.2, max 9.8 usec", or "not measured". Returns text. */
const char *summary_rtt_text(const struct histogram *rtt, char text[SUMMARY_TEXT]);
