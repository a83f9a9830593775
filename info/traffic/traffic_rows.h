#pragma once

#include "info/traffic/sample.h"

/* An array of the "traffic" rows for the time between two readings, or NULL if memory runs out. */
struct json_object *traffic_rows(const struct traffic_sample *before,
                                 const struct traffic_sample *after);
