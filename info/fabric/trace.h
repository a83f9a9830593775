/* rds-info --route. */
#pragma once

#include "common/output/jsonl.h"
#include "info/fabric/audit.h"

/* A port that a user has named. On a switch, any of its ports stands for it. */
struct place {
    uint32_t port;
    unsigned lid;
};

/* Finds a LID, a node's or a port's GUID, a name, or the host name at the start of one. Returns
 * false, with the cause in error, unless exactly one port fits. */
bool trace_find(const struct inventory *inventory, const char *word, struct place *place,
                char error[INVENTORY_ERROR_TEXT]);
/* Prints each hop, as JSON if that is enabled, and adds the findings of the route's links. Returns
 * false without memory. */
bool trace_route(struct audit *audit, struct place from, struct place to, struct jsonl *json);
