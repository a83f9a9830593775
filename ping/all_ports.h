/* The second step of --all-ports: replaces each host's target with one for each of its ports, and
 * chooses the local port from which each is pinged.
 *
 * The local port is one on the same subnet, or else one that the routing table leads out of.
 * Among several, one with the same name as the remote port is preferred. A local port that no
 * host has a counterpart for gets a warning. */
#pragma once

#include "ping/run.h"

#define ALL_PORTS_MAX 32768U /* of all hosts together */

/* Call it after port_query_run. A port that cannot be tested gets a target that has already failed.
 * Returns 0, or -errno with a sentence in error. */
int all_ports_expand(struct ping_run *run, char error[HOSTS_ERROR_TEXT]);
