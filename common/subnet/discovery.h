/* Fills an inventory's graph with what libibnetdisc finds. */
#pragma once

#include <infiniband/ibnetdisc.h>

#include "common/subnet/subnet.h"

/* The library's own records, which hold the directed route to each node. */
struct discovery {
    ibnd_fabric_t *fabric;
    ibnd_node_t **nodes; /* indexed as the graph's are */
};

/* Starts from the inventory's local port. Returns 0, or -errno with the cause in error. Either way
 * the caller frees both. names may be NULL. */
int discovery_run(struct discovery *discovery, struct inventory *inventory,
                  const struct name_map *names, char error[INVENTORY_ERROR_TEXT]);
void discovery_free(struct discovery *discovery);
