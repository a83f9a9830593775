/* The stored form of an inventory, which rds-info --fabric --json prints. docs/reference/json.md
 * describes it. */
#pragma once

#include "common/output/jsonl.h"
#include "common/topology/inventory.h"

#define INVENTORY_FORMAT 1
#define INVENTORY_MAX_FILE (256U << 20)   /* bytes */
#define INVENTORY_MAX_OBJECT (512U << 10) /* bytes in one object */

/* Writes every line but the summary. */
void inventory_write(const struct inventory *inventory, struct jsonl *out);
/* Adds the port's node's "name" and "guid", and its number as "port". */
void inventory_add_end(struct json_object *to, const struct topology *graph, uint32_t port);
/* Adds "width", "speed" and "rate_gbps". */
void inventory_add_rate(struct json_object *to, struct link_rate rate);
/* Adds an object of the counters that are not 0, or null if they are not known. */
void inventory_add_counters(struct json_object *to, const char *key,
                            const struct link_counters *counters);

/* Reads untrusted text, and indexes the graph. Returns 0, or -errno with the inventory empty and
 * the cause and its line in error. */
int inventory_parse(const char *text, size_t length, struct inventory *inventory, char *error,
                    size_t size);
