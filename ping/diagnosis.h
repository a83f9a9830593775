/* Decides whether a target has passed, and explains a failure with its cause and a remedy. */
#pragma once

#include "ping/options.h"
#include "ping/target.h"

/* Call these two right after the failed library call, while urds_last_error still explains it. The
 * first is for a failure to find a route or to open the endpoint, and the second for urds_link. */
void diagnose_setup(struct ping_target *target, const struct ping_options *options, int error);
void diagnose_no_transport(struct ping_target *target, const struct ping_options *options);
/* Applies the limits to a target whose pings have ended. */
void diagnose_pings(struct ping_target *target, const struct ping_options *options);
