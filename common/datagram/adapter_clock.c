#include "common/datagram/adapter_clock.h"

#include <math.h>

#include "common/base/clock.h"

#define TOLERANCE 0.01
#define RESOLUTION_NS 100
#define COMPARE_OVER_NS NS_PER_S
#define NO_WRAP_NS (3600 * NS_PER_S) /* a counter of 48 bits at 1 GHz lasts three days */
#define OLDEST_STAMP_NS (60 * NS_PER_S)

/* mlx4 and mlx5 give the raw count in tv_nsec, and leave tv_sec 0. */
static bool read_clocks(const struct adapter_clock *clock, struct clock_reading *reading)
{
    struct ibv_values_ex values = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};
    int64_t before_ns = clock_now_ns();
    if (ibv_query_rt_values_ex(clock->context, &values) != 0 ||
        !(values.comp_mask & IBV_VALUES_MASK_RAW_CLOCK))
        return false;
    *reading = (struct clock_reading){.ticks = (uint64_t)values.raw_clock.tv_sec * NS_PER_S +
                                               (uint64_t)values.raw_clock.tv_nsec,
                                      .host_ns = before_ns,
                                      .doubt_ns = clock_now_ns() - before_ns + RESOLUTION_NS};
    return true;
}

bool adapter_clock_open(struct adapter_clock *clock, struct ibv_context *context)
{
    struct ibv_device_attr_ex attr = {0};
    *clock = (struct adapter_clock){.context = context};
    if (ibv_query_device_ex(context, NULL, &attr) != 0)
        return false;
    clock->khz = attr.hca_core_clock;
    clock->mask = attr.completion_timestamp_mask;
    return clock->khz && clock->mask && read_clocks(clock, &clock->reference);
}

static double ns_since(const struct adapter_clock *clock, uint64_t ticks)
{
    return (double)((clock->latest.ticks - ticks) & clock->mask) * NS_PER_MS / (double)clock->khz;
}

/* Over a time that is short beside the doubt in the readings, any two clocks agree. */
void adapter_clock_check(struct adapter_clock *clock)
{
    if (!read_clocks(clock, &clock->latest)) {
        clock->verdict = DATAGRAM_CLOCK_REJECTED;
        return;
    }
    int64_t elapsed_ns = clock->latest.host_ns - clock->reference.host_ns;
    double allowed_ns = TOLERANCE * (double)elapsed_ns;
    double doubt_ns = (double)(clock->latest.doubt_ns + clock->reference.doubt_ns);
    double error_ns = fabs(ns_since(clock, clock->reference.ticks) - (double)elapsed_ns);
    if (elapsed_ns < NO_WRAP_NS && error_ns > allowed_ns + doubt_ns)
        clock->verdict = DATAGRAM_CLOCK_REJECTED;
    else if (elapsed_ns < NO_WRAP_NS && doubt_ns < allowed_ns)
        clock->verdict = DATAGRAM_CLOCK_ADAPTER;
    if (elapsed_ns >= COMPARE_OVER_NS)
        clock->reference = clock->latest;
}

bool adapter_clock_convert(const struct adapter_clock *clock, uint64_t ticks, int64_t *host_ns)
{
    double age_ns = ns_since(clock, ticks);
    if (age_ns > OLDEST_STAMP_NS)
        return false;
    *host_ns = clock->latest.host_ns - (int64_t)age_ns;
    return true;
}
