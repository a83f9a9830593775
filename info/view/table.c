#include "info/view/table.h"

struct table_sink {
    struct row_sink sink; /* first, so that a pointer to it can be cast to the whole */
    struct layout layout;
    struct jsonl *json;
};

struct layout_style table_style(const struct info_options *options)
{
    return (struct layout_style){
        .ipv6 = options->ipv6, .all_extras = options->verbose, .extras = options->extra_columns};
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

int table_write_json(struct info_report *report, enum view_id id, row_source *source)
{
    struct table_sink table = {.sink.take = write_row, .json = &report->json};

    source(report, id, &table.sink);
    return table.sink.error;
}

int table_show(struct info_report *report, enum view_id id, const char *title,
               const struct column *columns, row_source *source)
{
    struct table_sink table = {.sink.take = fit_row};

    if (report->options->json)
        return table_write_json(report, id, source);
    layout_init(&table.layout, columns, table_style(report->options));
    /* Rows are made twice rather than kept, since there may be a great many. */
    if (columns[0].width == WIDTH_FITTED)
        source(report, id, &table.sink);
    printf("\n%s\n", title);
    layout_print(&table.layout, NULL, stdout);
    table.sink.take = print_row;
    source(report, id, &table.sink);
    return table.sink.error;
}
