#pragma once

#include "common/metrics/sample.h"

/* An array of the "traffic" rows for the time between two readings, or NULL if memory runs out. */
struct json_object *traffic_rows(const struct traffic_sample *before,
                                 const struct traffic_sample *after);
/* A new row with no place, whose counts are all null. */
struct json_object *traffic_row(const char *part, uint64_t end_ns, int64_t length_ns);
/* Sets the counts of messages and of their bytes, and the mean sizes. */
void traffic_row_set_messages(struct json_object *row, const struct traffic_share *share);
