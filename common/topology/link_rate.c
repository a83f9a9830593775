#include "common/topology/link_rate.h"

#include <stdio.h>
#include <string.h>

/* The rates are those by which the kernel names a port's. */
static const struct {
    const char *name;
    double gbps;
} speeds[LANE_SPEEDS] = {
    [SPEED_SDR] = {"SDR", 2.5},    [SPEED_DDR] = {"DDR", 5},   [SPEED_QDR] = {"QDR", 10},
    [SPEED_FDR10] = {"FDR10", 10}, [SPEED_FDR] = {"FDR", 14},  [SPEED_EDR] = {"EDR", 25},
    [SPEED_HDR] = {"HDR", 50},     [SPEED_NDR] = {"NDR", 100}, [SPEED_XDR] = {"XDR", 200},
};

const char *lane_speed_name(enum lane_speed speed)
{
    return speeds[speed].name;
}

enum lane_speed lane_speed_parse(const char *name)
{
    for (enum lane_speed speed = SPEED_SDR; speed < LANE_SPEEDS; speed++)
        if (strcmp(name, speeds[speed].name) == 0)
            return speed;
    return SPEED_UNKNOWN;
}

static unsigned highest_bit(unsigned set)
{
    return set ? 31 - (unsigned)__builtin_clz(set) : 0;
}

struct link_rate link_rate_best(struct link_rates one, struct link_rates other)
{
    return (struct link_rate){highest_bit(one.lanes & other.lanes),
                              (enum lane_speed)highest_bit(one.speeds & other.speeds)};
}

double link_rate_gbps(struct link_rate rate)
{
    return rate.lanes * speeds[rate.speed].gbps;
}

bool link_rate_is_below(struct link_rate rate, struct link_rate other)
{
    return rate.lanes && rate.speed && other.lanes && other.speed &&
           (rate.lanes < other.lanes || rate.speed < other.speed);
}

const char *link_rate_text(struct link_rate rate, char text[LINK_RATE_TEXT])
{
    if (rate.lanes && rate.speed)
        snprintf(text, LINK_RATE_TEXT, "%ux %s", rate.lanes & 0xff, speeds[rate.speed].name);
    else
        snprintf(text, LINK_RATE_TEXT, "unknown");
    return text;
}
