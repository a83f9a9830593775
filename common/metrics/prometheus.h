/* The metrics of this host: its endpoints, its RDMA ports and their traffic. */
#pragma once

#include <stdio.h>

#include "common/metrics/sample.h"

/* The sample must have been read with PORT_CONDITION. If memory runs out it prints nothing, says so
 * on stderr, and returns false. */
bool prometheus_print(FILE *to, const struct traffic_sample *sample);
