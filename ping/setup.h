/* From the command line's names to an open endpoint. */
#pragma once

#include "ping/run.h"

/* Resolves the addresses and opens the endpoint. A failure is reported and fails the verdict. */
int ping_setup(struct ping_run *run);
void ping_teardown(struct ping_run *run);

/* The steps of ping_setup, for runs that share an endpoint. The first and last report a failure.
 * opened is what ping_open_endpoint returned. */
int ping_find_route(struct ping_run *run);
int ping_open_endpoint(const struct ping_run *run, struct urds_endpoint **endpoint);
int ping_find_path(struct ping_run *run, int opened);
