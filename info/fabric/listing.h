/* A scanned subnet as text. */
#pragma once

#include "common/output/table.h"
#include "common/topology/inventory.h"

#define CENSUS_TEXT 160

struct census {
    size_t roles[NODE_ROLES];
};

struct census listing_count(const struct inventory *inventory);
/* "6 switches, 16 host adapters and 24 links, seen from mlx5_0:1". Returns text. */
const char *listing_census_text(const struct inventory *inventory, char text[CENSUS_TEXT]);
/* Prints the tables of switches, hosts and links. */
void listing_print(const struct inventory *inventory);
/* Adds "rate" and "errors", which tell of the link at this port in words. */
void listing_add_link_cells(struct json_object *row, const struct inventory *inventory,
                            uint32_t port);

/* Makes one row of a table, or returns NULL to leave it out. */
typedef struct json_object *row_maker(const void *context, uint32_t index);

void listing_print_table(const struct column *columns, row_maker *make, const void *context,
                         uint32_t count);
