/* Reads the InfiniBand subnet of a local port, through its management device. Nothing in the fabric
 * is changed, and no counter is cleared. A node that does not answer costs bounded time: when
 * too many do not, the rest are not asked, and both calls mark those as skipped in the inventory.
 *
 * The calls return 0, or -errno with the cause and the remedy in error. -ENODEV says that this host
 * has no such InfiniBand port, and -EACCES that it may not use the device. libibnetdisc prints a
 * line on stderr for each query that goes unanswered. */
#pragma once

#include "common/topology/inventory.h"

struct name_map;

/* All zeros is the first port that is up, and the nodes' own descriptions for their names. */
struct subnet_access {
    const char *device;
    unsigned port;
    const struct name_map *names;
};

/* Finds the nodes and links, and reads the forwarding tables, subnet managers and counters. The
 * graph is indexed, so topology_route works on it. Switches come first, each kind in order of name.
 */
int subnet_scan(const struct subnet_access *access, struct inventory *inventory,
                char error[INVENTORY_ERROR_TEXT]);
/* Reads the counters of a scanned subnet again, into an array with an element for each port.
 * counter_rise gives the rise of one that is known both times. */
int subnet_read_counters(struct inventory *inventory, struct link_counters *counters,
                         char error[INVENTORY_ERROR_TEXT]);
