/* Whether traffic to and from a port's addresses would really go through that port. */
#pragma once

#include "info/check/checklist.h"

/* Checks the interface, the GID, the routes and the ARP settings of each address of list->port. It
 * prints only faults. One that stops all traffic gets the given grade, and others are warnings. */
void check_paths(struct checklist *list, enum grade if_broken);
