#pragma once

#include "info/traffic/sample.h"

/* An array of the "traffic" rows for the time between two readings, or NULL for want of memory. */
struct json_object *traffic_rows(const struct usage *before, const struct usage *after);
