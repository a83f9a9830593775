/* What has happened between two looks at the endpoints, or at the ports. */
#pragma once

#include <urds_inspect.h>

#include "common/fabric/ports.h"
#include "common/output/jsonl.h"

#define NEWS_TEXT 704

struct news_sink {
    /* Frees the row, which says the same as the text. */
    void (*take)(struct news_sink *sink, uint64_t time_ns, const char *text,
                 struct json_object *row);
};

/* With no earlier snapshot, all of the history is news. */
void news_of_links(const struct urds_snapshot *before, const struct urds_snapshot *now,
                   struct news_sink *sink);
void news_of_ports(const struct ports *before, const struct ports *now, struct news_sink *sink);
