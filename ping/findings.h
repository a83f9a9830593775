/* Turns the results of --hosts into findings. One host's pings cannot always tell that host from
 * the others, so what was seen on the network goes through the same blame as a cluster run's. */
#pragma once

#include "common/output/finding.h"
#include "ping/run.h"

/* The name of this host in the findings: the one that the list has for it, or else its host name.
 */
const char *ping_own_name(const struct ping_run *run);
void ping_find_faults(const struct ping_run *run, struct findings *findings);
