/* The widths and speeds of InfiniBand links. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define LINK_RATE_TEXT 16
#define LINK_MAX_LANES 12U

/* Slowest first. */
enum lane_speed {
    SPEED_UNKNOWN,
    SPEED_SDR,
    SPEED_DDR,
    SPEED_QDR,
    SPEED_FDR10,
    SPEED_FDR,
    SPEED_EDR,
    SPEED_HDR,
    SPEED_NDR,
    SPEED_XDR,
    LANE_SPEEDS
};

/* A member that is not known is 0. */
struct link_rate {
    unsigned lanes;
    enum lane_speed speed;
};

/* What a port can do. Bit N stands for N lanes, or for the lane speed N. */
struct link_rates {
    uint16_t lanes, speeds;
};

/* "HDR", or NULL if the speed is not known. */
const char *lane_speed_name(enum lane_speed speed);
enum lane_speed lane_speed_parse(const char *name);

/* The widest and fastest that both sets have. */
struct link_rate link_rate_best(struct link_rates one, struct link_rates other);
/* The nominal rate, such as 200 for 4x HDR, or 0 if it is not known. */
double link_rate_gbps(struct link_rate rate);
/* Whether both are known, and the first is narrower or has slower lanes. */
bool link_rate_is_below(struct link_rate rate, struct link_rate other);
/* "4x HDR", or "unknown". Returns text. */
const char *link_rate_text(struct link_rate rate, char text[LINK_RATE_TEXT]);
