/* The counters of the Ethernet under a RoCE port that sysfs lacks: pauses and damaged frames. */
#pragma once

#include "common/fabric/ports.h"

/* Appends them to the port's counters. They are among the statistics that `ethtool -S` shows, which
 * any user may read. Under a bond every member is read, and each counter's name begins with its
 * member's, as in "eth1/rx_crc_errors_phy". Returns 0 or -ENOMEM. */
int ethernet_add_counters(struct port *port);
