/* What the Ethernet under a RoCE port counts and sysfs lacks: pause frames and damaged frames. */
#pragma once

#include "common/fabric/ports.h"

/* Appends them to the port's counters, from the statistics that `ethtool -S` shows, which anybody
 * may read. An interface that has none, such as a bond, adds nothing. */
void ethernet_add_counters(struct port *port);
