/* The steps from a host's name to an endpoint that can reach it. A step that returns false has
 * failed the target, and given it a diagnosis.
 *
 * Over verbs each source address locks 5 MiB, or 2.5 MiB if there are several. Over tcp and shm
 * each host takes a descriptor, and a list that would not fit under the hard limit is refused. */
#pragma once

#include "ping/options.h"
#include "ping/target.h"

/* A signal ends the wait of only one thread, so each thread checks for it this often. */
#define SIGNAL_CHECK_NS (100 * NS_PER_MS)
/* The timeout of a first ping grows by this for each host, because this host sets up their links
 * one after another. */
#define CONNECT_ALLOWANCE_NS (5 * NS_PER_MS)
/* With the library's default, two endpoints would not fit in 8 MiB of locked memory. */
#define SHARED_RECEIVE_FRAMES 64

/* Sets the target's address, source and transport. */
bool setup_route(struct ping_target *target, const struct ping_options *options);
/* Sets the transport of a target that has its address and source. */
void setup_transport(struct ping_target *target, const struct urds_attr *attr);
/* Opens an endpoint for the target's source and transport. Returns 0 or -errno. */
int setup_endpoint(struct urds_endpoint **endpoint, const struct ping_target *target,
                   const struct ping_options *options);
/* Fails a target because setup_endpoint has just returned this error. */
void setup_endpoint_failed(struct ping_target *target, const struct ping_options *options,
                           int error);
/* Sets the target's path. */
bool setup_path(struct ping_target *target, const struct ping_options *options,
                struct urds_endpoint *endpoint);
