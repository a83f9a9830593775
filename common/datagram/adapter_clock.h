/* Turns an adapter's completion timestamps into times of the host's clock. They are used only while
 * the two clocks are seen to run at the same rate, to within 1%. */
#pragma once

#include <infiniband/verbs.h>

#include "common/datagram/datagram.h"

struct clock_reading {
    uint64_t ticks;
    int64_t host_ns, doubt_ns; /* the ticks were read within doubt_ns after host_ns */
};

struct adapter_clock {
    struct ibv_context *context;
    uint64_t khz, mask;
    struct clock_reading reference, latest;
    enum datagram_clock verdict; /* HOST until the rates have been compared */
};

/* Returns whether the device has timestamps, and a clock that we can read. */
bool adapter_clock_open(struct adapter_clock *clock, struct ibv_context *context);
/* Reads both clocks, and brings the verdict up to date. */
void adapter_clock_check(struct adapter_clock *clock);
/* Converts a timestamp from before the last check. Returns false if it cannot be one. */
bool adapter_clock_convert(const struct adapter_clock *clock, uint64_t ticks, int64_t *host_ns);
