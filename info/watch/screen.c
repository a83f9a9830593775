#include "info/watch/screen.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/base/number.h"
#include "info/links/devices.h"
#include "info/view/fields.h"
#include "info/view/table.h"

#define HOME "\033[H"
#define CLEAR_LINE "\033[K"
#define CLEAR_BELOW "\033[J"
#define BOLD "\033[1m"
#define PLAIN "\033[m"
#define DATE_LENGTH 11  /* of "2026-01-31 " */
#define EVENT_INDENT 13 /* "12:00:00.000 " */
#define WIDE_SCREEN 120

/* Three digits and a prefix, so that a column keeps its width. */
static void as_rate(struct json_object *value, char text[CELL_TEXT])
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    double rate = json_object_get_double(value);
    size_t scale = 0;

    for (; rate >= 999.5 && scale < 4; scale++)
        rate /= 1000;
    snprintf(text, CELL_TEXT, "%.*f%s", scale && rate < 99.95, rate, prefixes[scale]);
}

/* The extra columns are for a wide screen. */
static const struct column columns[] = {
    {.heading = "Pid", .key = "pid", .extra = ""},
    {.heading = "Comm", .key = "command", .left = true, .extra = ""},
    {.heading = "Local", .key = "local", .left = true},
    {.heading = "Remote", .key = "remote", .left = true},
    {.heading = "Trans", .key = "transport", .left = true, .extra = ""},
    {.heading = "State", .key = "state", .left = true},
    {.heading = "Tx/s", .key = "sent_per_s", .width = 6, .format = as_rate},
    {.heading = "TxB/s", .key = "sent_bytes_per_s", .width = 6, .format = as_rate},
    {.heading = "Rx/s", .key = "received_per_s", .width = 6, .extra = "", .format = as_rate},
    {.heading = "RxB/s", .key = "received_bytes_per_s", .width = 6, .format = as_rate},
    {.heading = "Queued", .key = "queued", .extra = ""},
    {.heading = "Unacked", .key = "unacknowledged", .extra = ""},
    {.heading = "Resets", .key = "resets"},
    {.heading = "Note", .key = "note", .left = true, .absent = ""},
    {0},
};

struct screen_area {
    size_t width, rows_left;
};

void screen_add_event(struct screen *screen, uint64_t time_ns, const char *text)
{
    char time[TIME_TEXT];

    snprintf(screen->events[screen->event_count++ % SCREEN_EVENTS_KEPT], sizeof(screen->events[0]),
             "%.12s %s", time_text(time_ns, time) + DATE_LENGTH, text);
}

/* Cuts the line at the edge. The last column stays free, since terminals differ on wrapping. */
static void put_line(struct screen_area *area, const char *style, size_t indent, const char *text)
{
    if (!area->rows_left)
        return;
    area->rows_left--;
    printf("%s%*s%.*s" PLAIN CLEAR_LINE "\n", style, (int)indent, "",
           (int)MIN(strcspn(text, "\n"), area->width - indent), text);
}

/* Frees the row. NULL gives the headings. */
static void put_cells(struct screen_area *area, const struct layout *layout,
                      struct json_object *row)
{
    char line[1024] = "";
    FILE *stream = fmemopen(line, sizeof(line) - 1, "w");

    if (stream) {
        layout_print(layout, row, stream);
        fclose(stream);
    }
    put_line(area, row ? "" : BOLD, 0, line);
    json_object_put(row);
}

static void draw_heading(struct screen_area *area, const struct info_options *options,
                         const struct rates *rates, const struct ports *ports)
{
    char line[512], time[TIME_TEXT], interval[NUMBER_TEXT], text[MAX(METER_TEXT, PORT_TEXT)];
    const char *warning = urds_snapshot_warning(rates->snapshot, 0);

    snprintf(line, sizeof(line), "rds-info  %.19s  every %s  (Ctrl-C quits)",
             time_text((uint64_t)clock_wall_ns(), time),
             number_duration_text(options->watch_ns, interval));
    put_line(area, BOLD, 0, line);
    snprintf(line, sizeof(line), "%zu of %zu links up; %s", rates->up, rates->count,
             meter_text(&rates->total, text));
    put_line(area, "", 0, line);
    if (warning)
        put_line(area, "", 0, warning);
    for (size_t i = 0, room = area->rows_left / 3; i < MIN(ports->count, room); i++) {
        const struct port *port = &ports->list[i];

        snprintf(line, sizeof(line), "%s:%u %s %s", port->device, port->number, port->interface,
                 port_condition_text(port, text));
        put_line(area, "", 0, line);
    }
    put_line(area, "", 0, "");
}

/* A column that the edge would cut is left out, since part of a number reads as another number. */
static void fit_columns(struct layout *layout, const struct rates *rates, size_t shown,
                        size_t width)
{
    size_t used = 0, count = 0;

    for (size_t i = 0; i < shown; i++) {
        struct json_object *row = link_rate_row(&rates->links[i]);

        layout_fit(layout, row);
        json_object_put(row);
    }
    while (count < layout->count && used + (size_t)layout->widths[count] <= width)
        used += (size_t)layout->widths[count++] + 1;
    layout->count = count;
}

static void draw_links(struct screen_area *area, const struct rates *rates, size_t rows)
{
    size_t shown = rates->count <= rows ? rates->count : rows - 1;
    struct layout layout;
    char line[96];

    layout_init(&layout, columns,
                (struct layout_style){.all_extras = area->width >= WIDE_SCREEN - 1});
    fit_columns(&layout, rates, shown, area->width);
    put_cells(area, &layout, NULL);
    for (size_t i = 0; i < shown; i++)
        put_cells(area, &layout, link_rate_row(&rates->links[i]));
    snprintf(line, sizeof(line), "and %zu more; rds-info --links lists them all",
             rates->count - shown);
    if (shown < rates->count)
        put_line(area, "", 0, line);
}

/* The newest comes first. Long lines are wrapped, not cut, since the cause is at their end. */
static void draw_events(struct screen_area *area, const struct screen *screen)
{
    put_line(area, "", 0, "");
    put_line(area, BOLD, 0, screen->event_count ? "Events, newest first" : "No events");
    for (size_t age = 0; age < MIN(screen->event_count, SCREEN_EVENTS_KEPT); age++) {
        const char *rest = screen->events[(screen->event_count - 1 - age) % SCREEN_EVENTS_KEPT];

        for (size_t indent = 0; *rest; indent = EVENT_INDENT) {
            size_t room = area->width - indent, length = strlen(rest);
            const char *space = length > room ? memrchr(rest, ' ', room + 1) : NULL;
            char part[sizeof(screen->events[0])];

            length = space ? (size_t)(space - rest) : MIN(length, room);
            snprintf(part, sizeof(part), "%.*s", (int)length, rest);
            put_line(area, "", indent, part);
            rest += length + (space != NULL);
        }
    }
}

void screen_draw(const struct screen *screen, const struct info_options *options,
                 const struct rates *rates, const struct ports *ports)
{
    struct winsize size = {0};

    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    struct screen_area area = {.width = MAX(size.ws_col ?: 80U, 2U * EVENT_INDENT) - 1,
                               .rows_left = (size.ws_row ?: 24U) - 1};

    fputs(HOME, stdout);
    draw_heading(&area, options, rates, ports);
    draw_links(&area, rates, MAX(area.rows_left / 2, 1));
    draw_events(&area, screen);
    fputs(CLEAR_BELOW, stdout);
}
