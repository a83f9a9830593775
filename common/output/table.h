/* Text tables. A row is a JSON object, and each column shows one of its members, so a program's
 * text and its --json output cannot disagree. */
#pragma once

#include <json-c/json_object.h>
#include <stdbool.h>
#include <stdio.h>

#define CELL_TEXT 128
#define COLUMNS_MAX 24

/* Writes the text of a member that is not null. */
typedef void cell_format(struct json_object *value, char text[CELL_TEXT]);
cell_format cell_one_decimal;

enum {
    WIDTH_FITTED = 0,   /* as wide as the widest cell that layout_fit has seen */
    WIDTH_ADDRESS = -1, /* wide enough for an IPv4 address, or for most IPv6 ones */
};

struct column {
    const char *heading, *key;
    int width;
    cell_format *format; /* NULL prints the member as JSON has it */
    const char *absent;  /* replaces the "-" of a null member; empty text ends the row there */
    bool left;           /* aligned to the left */
    const char *extra;   /* if set, the column is shown only when the style asks for it */
};

struct layout_style {
    bool ipv6;          /* address columns are wide */
    bool all_extras;    /* every extra column is shown, unless extras is set */
    const char *extras; /* an extra column is shown if this text contains its word */
};

/* The columns that a style shows, and their widths. */
struct layout {
    const struct column *columns[COLUMNS_MAX];
    int widths[COLUMNS_MAX];
    size_t count;
};

/* The array of columns ends with one that has no heading, and must outlive the layout. */
void layout_init(struct layout *layout, const struct column *columns, struct layout_style style);
/* Widens the fitted columns so that they hold this row. */
void layout_fit(struct layout *layout, struct json_object *row);
/* Prints one line. A NULL row prints the headings. */
void layout_print(const struct layout *layout, struct json_object *row, FILE *to);
/* Prints the headings and an array of rows, with the columns fitted to them. */
void layout_print_rows(const struct column *columns, struct layout_style style,
                       struct json_object *rows, FILE *to);
