/* A row is a JSON object. A source makes rows, and a table picks members of them for its columns,
 * so text and --json cannot disagree. */
#pragma once

#include <stdio.h>

#include "info/view/views.h"

#define CELL_TEXT 128
#define COLUMNS_MAX 24

struct row_sink {
    /* Frees the row. */
    void (*take)(struct row_sink *sink, struct json_object *row);
    int error; /* -errno, from a source that could not give all its rows */
};

typedef void row_source(const struct report *report, enum view_id id, struct row_sink *sink);

/* Writes the text of a member that is not null. */
typedef void cell_format(struct json_object *value, char text[CELL_TEXT]);

enum {
    WIDTH_FITTED = 0,   /* as wide as its widest cell */
    WIDTH_ADDRESS = -1, /* 15, or 37 with -a */
};

struct column {
    const char *heading, *key;
    int width;
    cell_format *format; /* NULL: as JSON has it */
    const char *absent;  /* for null, in place of "-"; empty text ends the row there */
    bool left;
    const char *extra; /* shown only with -v, or with -o and this word */
};

/* A line of cells: the columns that the options leave, with their widths. */
struct layout {
    const struct column *columns[COLUMNS_MAX];
    int widths[COLUMNS_MAX];
    size_t count;
};

/* columns ends with one that has no heading. */
void layout_init(struct layout *layout, const struct column *columns,
                 const struct info_options *options);
void layout_fit(struct layout *layout, struct json_object *row);
/* A NULL row prints the headings. */
void layout_print(const struct layout *layout, struct json_object *row, FILE *to);

/* Writes each row as JSON. Both return the error of the source. */
int table_write_json(struct report *report, enum view_id id, row_source *source);
/* Prints the title, the headings and the rows; or, if asked for, the rows as JSON. */
int table_show(struct report *report, enum view_id id, const char *title,
               const struct column *columns, row_source *source);
