/* --links: one row per link. */
#pragma once

#include "info/view/table.h"

struct json_object *link_row(const char *type, const struct urds_link_view *link);
view_printer show_links;
