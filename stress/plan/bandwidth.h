/* What a port moved, and the RATE of --min-bandwidth. Figures are in bytes a second, and count the
 * bytes of messages and transfers but no header of the transport. An unknown figure is NAN. */
#pragma once

#include <json-c/json_object.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/cli/options.h"

#define BYTES_PER_GBIT 125e6
#define BANDWIDTH_TEXT 80
#define PORT_TOTAL_TEXT 640

/* A user gives one of the two. If both are 0 there is no limit. */
struct bandwidth_limit {
    uint64_t bits_per_s;
    uint64_t share_ppm; /* of the port's rate */
};

struct port_total {
    const char *host; /* NULL in the place of a node that has no part in the subnet */
    const char *port; /* "mlx5_0:1", or NULL if the traffic crossed no RDMA port */
    double rate, sent, received;
    double idle_rtt_us, loaded_rtt_us; /* medians */
};

static inline bool bandwidth_limit_is_given(const struct bandwidth_limit *limit)
{
    return limit->bits_per_s || limit->share_ppm;
}

/* Returns NULL, or what is wrong with the text. */
const char *bandwidth_limit_parse(const char *text, struct bandwidth_limit *limit);
option_reader option_read_bandwidth;
/* What a port of this rate must reach. NAN if the limit is a share of an unknown rate. */
double bandwidth_limit_for(const struct bandwidth_limit *limit, double port_rate);
/* As members of the "limits" of a log. */
void bandwidth_limit_write(struct json_object *limits, const struct bandwidth_limit *limit);
struct bandwidth_limit bandwidth_limit_read(struct json_object *limits);

/* Each of these returns text. */
/* "--min-bandwidth 90%" */
const char *bandwidth_limit_text(const struct bandwidth_limit *limit, char text[BANDWIDTH_TEXT]);
/* "180 Gb/s", or given the port's rate "180 Gb/s (90.0% of 200 Gb/s)". */
const char *bandwidth_text(double bytes_per_s, double port_rate, char text[BANDWIDTH_TEXT]);
/* "sent ..., received ..." */
const char *port_total_text(const struct port_total *port, char text[PORT_TOTAL_TEXT]);

/* The subnet may be NULL. */
struct json_object *port_total_to_json(const struct port_total *port, const char *subnet);
/* From an untrusted object, into which the names then point. */
struct port_total port_total_from_json(struct json_object *object);
