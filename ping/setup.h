/* The steps from a host's name to an endpoint that can reach it. A step that returns false has
 * failed the target, and given it a diagnosis. */
#pragma once

#include "ping/options.h"
#include "ping/target.h"

/* Sets the target's address, source and transport. */
bool setup_route(struct ping_target *target, const struct ping_options *options);
/* Opens an endpoint for the target's source and transport. Returns 0 or -errno. */
int setup_endpoint(struct urds_endpoint **endpoint, const struct ping_target *target,
                   const struct ping_options *options);
/* Fails a target because setup_endpoint has just returned this error. */
void setup_endpoint_failed(struct ping_target *target, const struct ping_options *options,
                           int error);
/* Sets the target's path. */
bool setup_path(struct ping_target *target, const struct ping_options *options,
                struct urds_endpoint *endpoint);
