/* A row is a JSON object. A source makes rows, and a table picks members of them for its columns,
 * so text and --json cannot disagree. */
#pragma once

#include "common/output/table.h"
#include "info/view/report.h"

struct row_sink {
    /* Takes one row, and frees it. */
    void (*take)(struct row_sink *sink, struct json_object *row);
    int error; /* -errno, from a source that could not give all its rows */
};

typedef void row_source(const struct info_report *report, enum view_id id, struct row_sink *sink);

/* The style that -a, -v and -o ask for. */
struct layout_style table_style(const struct info_options *options);

/* Writes each row as JSON. This and table_show return the source's error, or 0. */
int table_write_json(struct info_report *report, enum view_id id, row_source *source);
/* Prints the title, the headings and the rows; or, if asked for, the rows as JSON. */
int table_show(struct info_report *report, enum view_id id, const char *title,
               const struct column *columns, row_source *source);
