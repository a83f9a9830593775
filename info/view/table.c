#include "info/view/table.h"

#include <string.h>

struct table_sink {
    struct row_sink sink; /* first, so that each is the other */
    struct layout layout;
    struct jsonl *json;
};

static bool is_shown(const struct column *column, const struct info_options *options)
{
    if (!column->extra)
        return true;
    return options->extra_columns ? strcasestr(options->extra_columns, column->extra) != NULL
                                  : options->verbose;
}

void layout_init(struct layout *layout, const struct column *columns,
                 const struct info_options *options)
{
    layout->count = 0;
    for (; columns->heading; columns++) {
        int width = columns->width == WIDTH_FITTED ? (int)strlen(columns->heading) : columns->width;

        if (!is_shown(columns, options))
            continue;
        layout->columns[layout->count] = columns;
        layout->widths[layout->count++] =
            width == WIDTH_ADDRESS ? (options->ipv6 ? 37 : 15) : width;
    }
}

static const char *cell_text(const struct column *column, struct json_object *row,
                             char text[CELL_TEXT])
{
    if (!row)
        return column->heading;
    struct json_object *value = json_object_object_get(row, column->key);

    if (!value)
        return column->absent ?: "-";
    if (!column->format)
        return json_object_get_string(value);
    column->format(value, text);
    return text;
}

void layout_fit(struct layout *layout, struct json_object *row)
{
    for (size_t i = 0; i < layout->count; i++) {
        char text[CELL_TEXT];
        int length = (int)strlen(cell_text(layout->columns[i], row, text));

        if (layout->columns[i]->width == WIDTH_FITTED && length > layout->widths[i])
            layout->widths[i] = length;
    }
}

/* A space always parts two cells, however wide their values grow. */
void layout_print(const struct layout *layout, struct json_object *row, FILE *to)
{
    for (size_t i = 0; i < layout->count; i++) {
        const struct column *column = layout->columns[i];
        char buffer[CELL_TEXT];
        const char *text = cell_text(column, row, buffer);
        int width = layout->widths[i];

        if (!text[0])
            break;
        if (column->left)
            width = i + 1 == layout->count ? 0 : -width;
        fprintf(to, "%s%*s", i ? " " : "", width, text);
    }
    fputc('\n', to);
}

static void fit_row(struct row_sink *sink, struct json_object *row)
{
    layout_fit(&((struct table_sink *)sink)->layout, row);
    json_object_put(row);
}

static void print_row(struct row_sink *sink, struct json_object *row)
{
    layout_print(&((struct table_sink *)sink)->layout, row, stdout);
    json_object_put(row);
}

static void write_row(struct row_sink *sink, struct json_object *row)
{
    jsonl_write(((struct table_sink *)sink)->json, row);
}

int table_write_json(struct report *report, enum view_id id, row_source *source)
{
    struct table_sink table = {.sink.take = write_row, .json = &report->json};

    source(report, id, &table.sink);
    return table.sink.error;
}

int table_show(struct report *report, enum view_id id, const char *title,
               const struct column *columns, row_source *source)
{
    struct table_sink table = {.sink.take = fit_row};

    if (report->options->json)
        return table_write_json(report, id, source);
    layout_init(&table.layout, columns, report->options);
    /* Rows are made twice rather than kept, since there may be a great many. */
    if (columns[0].width == WIDTH_FITTED)
        source(report, id, &table.sink);
    printf("\n%s\n", title);
    layout_print(&table.layout, NULL, stdout);
    table.sink.take = print_row;
    source(report, id, &table.sink);
    return table.sink.error;
}
