#include "common/output/table.h"

#include <string.h>

void cell_one_decimal(struct json_object *value, char text[CELL_TEXT])
{
    snprintf(text, CELL_TEXT, "%.1f", json_object_get_double(value));
}

static bool is_shown(const struct column *column, struct layout_style style)
{
    if (!column->extra)
        return true;
    return style.extras ? strcasestr(style.extras, column->extra) != NULL : style.all_extras;
}

void layout_init(struct layout *layout, const struct column *columns, struct layout_style style)
{
    layout->count = 0;
    for (; columns->heading; columns++) {
        int width = columns->width == WIDTH_FITTED ? (int)strlen(columns->heading) : columns->width;

        if (!is_shown(columns, style))
            continue;
        layout->columns[layout->count] = columns;
        layout->widths[layout->count++] = width == WIDTH_ADDRESS ? (style.ipv6 ? 37 : 15) : width;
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

/* There is always a space between two cells, however wide their values grow. */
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

void layout_print_rows(const struct column *columns, struct layout_style style,
                       struct json_object *rows, FILE *to)
{
    size_t count = json_object_array_length(rows);
    struct layout layout;

    layout_init(&layout, columns, style);
    for (size_t i = 0; i < count; i++)
        layout_fit(&layout, json_object_array_get_idx(rows, i));
    layout_print(&layout, NULL, to);
    for (size_t i = 0; i < count; i++)
        layout_print(&layout, json_object_array_get_idx(rows, i), to);
}
