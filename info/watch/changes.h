/* What has happened between two readings of the endpoints, or of the ports. */
#pragma once

#include <urds_inspect.h>

#include "common/fabric/ports.h"
#include "common/output/jsonl.h"

#define CHANGE_TEXT 704

struct change_sink {
    /* Takes one change, as text and as JSON, and frees the row. */
    void (*take)(struct change_sink *sink, uint64_t time_ns, const char *text,
                 struct json_object *row);
};

/* If before is NULL, every event of the history is given to the sink. */
void changes_of_links(const struct urds_snapshot *before, const struct urds_snapshot *now,
                      struct change_sink *sink);
/* Reads the count of the resets of kernel RDS, reports any rise, and updates *count. */
void changes_of_kernel(uint64_t *count, struct change_sink *sink);
void changes_of_ports(const struct ports *before, const struct ports *now,
                      struct change_sink *sink);
