/* Whether traffic to and from a port's addresses would really go through that port.
 *
 * The faults that stop all traffic are an interface that is down, no GID, no route to the
 * subnet, and a route by another interface under a strict rp_filter or arp_filter. The warnings
 * are any other such route, a point-to-point subnet with no route beyond it, and another
 * interface that may answer ARP for the address. */
#pragma once

#include "info/check/checklist.h"

/* Checks the interface, the GID, the routes and the ARP settings of each address of list->port. It
 * prints only faults. One that stops all traffic gets the given grade, and others are warnings. */
void check_paths(struct checklist *list, enum grade if_broken);
