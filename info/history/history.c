#include "info/history/history.h"

#include <inttypes.h>

#include "common/base/number.h"
#include "common/metrics/kernel_resets.h"
#include "info/history/events.h"
#include "info/history/link_history.h"
#include "info/links/connections.h"
#include "info/mesh/mesh.h"
#include "info/view/fields.h"
#include "info/view/table.h"

static const char *const owner_names[] = {
    [OWNER_ENDED] = "ended",
    [OWNER_RUNNING] = "running",
    [OWNER_STOPPED] = "stopped",
    [OWNER_KILLED] = "killed",
};

static const char *const owner_phrases[] = {
    [OWNER_ENDED] = "has closed the endpoint",
    [OWNER_RUNNING] = "is running",
    [OWNER_STOPPED] = "is stopped",
    [OWNER_KILLED] = "was killed",
};

static bool is_of_a_link(const struct link_history *history)
{
    return link_history_last(history)->kind != URDS_HISTORY_KILLED;
}

static void print_summary(const struct link_history *history)
{
    char total[NUMBER_TEXT], longest[NUMBER_TEXT];

    if (history->downs)
        printf("  Went down %" PRIu64 " time%s", history->downs, history->downs == 1 ? "" : "s");
    else
        fputs("  Had trouble connecting", stdout);
    if (history->down_ns)
        printf(", for %s", span_text(history->down_ns, total));
    if (history->down_ns > history->longest_down_ns)
        printf(" in all and %s at most", span_text(history->longest_down_ns, longest));
    if (history->down_for_ns)
        printf(". Still down after %s.", span_text(history->down_for_ns, total));
    else
        fputs(history->recovered ? ". It came up again." : ". It did not come up again.", stdout);
    printf(" The process %s.\n", owner_phrases[history->owner]);
}

static void print_history(const struct link_history *history)
{
    char subject[SUBJECT_TEXT], time[TIME_TEXT], text[EVENT_TEXT];
    const char *remedy = urds_reason_remedy(history->reason);

    printf("%s\n", history_subject_text(link_history_last(history), subject));
    if (is_of_a_link(history))
        print_summary(history);
    for (size_t i = 0; i < history->count; i++)
        printf("  %s  %s%s\n", time_text(history->entries[i]->event.time_ns, time),
               is_of_a_link(history) ? "" : "last seen; ",
               history_event_text(history->entries[i], text));
    if (history->reason != URDS_REASON_NONE && remedy[0])
        printf("  Advice: %s\n", remedy);
}

static struct json_object *summary_row(const struct link_history *history)
{
    const struct urds_history_view *last = link_history_last(history);
    struct json_object *row = jsonl_line("link_history");

    field_owner(row, &last->owner);
    jsonl_add_string(row, "process", owner_names[history->owner]);
    field_ends(row, &last->event.local, &last->event.peer);
    field_path(row, &last->event.path);
    jsonl_add_uint(row, "downs", history->downs);
    jsonl_add_double(row, "down_s", (double)history->down_ns / NS_PER_S);
    jsonl_add_double(row, "longest_down_s", (double)history->longest_down_ns / NS_PER_S);
    jsonl_add_bool(row, "recovered", history->recovered);
    jsonl_add_bool(row, "still_down", history->down_for_ns != 0);
    field_reason(row, history->reason);
    jsonl_add_string(row, "remedy", urds_reason_remedy(history->reason));
    return row;
}

static void write_history(struct jsonl *json, const struct link_history *history)
{
    if (is_of_a_link(history))
        jsonl_write(json, summary_row(history));
    for (size_t i = 0; i < history->count; i++)
        jsonl_write(json, history_event_row(history->entries[i]));
}

static void as_time(struct json_object *value, char text[CELL_TEXT])
{
    time_text_of_seconds(json_object_get_double(value), text);
}

static const struct column reset_columns[] = {
    {.heading = "LocalAddr", .key = "local_addr", .left = true},
    {.heading = "RemoteAddr", .key = "remote_addr", .left = true},
    {.heading = "Tos", .key = "tos"},
    {.heading = "Resets", .key = "resets"},
    {.heading = "Last", .key = "reset_time_s", .left = true, .format = as_time},
    {.heading = "Reason", .key = "reason", .left = true},
    {0},
};

/* These counts stay complete even when old events have been dropped from the history. */
static void reset_rows(const struct info_report *report, enum view_id id, struct row_sink *sink)
{
    struct connection_cursor cursor = {.snapshot = report->snapshot};
    struct stock_connection connection;

    (void)id;
    while (connection_next(&cursor, &connection)) {
        if (!connection.totals.resets)
            continue;
        struct json_object *row = connection_row_begin("resets", &connection);
        jsonl_add_uint(row, "resets", connection.totals.resets);
        field_time(row, "reset_time_s", connection.totals.reset_ns);
        field_reason(row, connection.totals.reason);
        sink->take(sink, row);
    }
}

static void print_kernel_resets(struct info_report *report, uint64_t resets)
{
    struct json_object *row = jsonl_line("kernel_resets");

    jsonl_add_string(row, "transport", urds_transport_name(URDS_TRANSPORT_KERNEL));
    jsonl_add_uint(row, "resets", resets);
    jsonl_write(&report->json, row);
    if (!report->options->json)
        printf("Kernel RDS has had %" PRIu64 " connection reset%s since its module was loaded.\n"
               "  The count includes failed attempts to connect. For times and causes, see dmesg\n"
               "  and, on Oracle's kernels, rds-info -p.\n",
               resets, resets == 1 ? "" : "s");
}

static void print_histories(struct info_report *report, const struct link_histories *histories)
{
    uint64_t kernel_resets;

    kernel_resets_read(&kernel_resets);
    if (!report->options->json)
        printf("\nLink History:\n%s",
               histories->count || kernel_resets ? "" : "No link has failed.\n");
    if (kernel_resets)
        print_kernel_resets(report, kernel_resets);
    for (size_t i = 0; i < histories->count; i++) {
        if (report->options->json) {
            write_history(&report->json, &histories->list[i]);
            continue;
        }
        if (i || kernel_resets)
            putchar('\n');
        print_history(&histories->list[i]);
    }
}

int show_history(struct info_report *report, enum view_id id)
{
    struct link_histories histories;
    int error = link_histories_gather(&histories, report->snapshot, (uint64_t)clock_wall_ns());

    if (!error)
        print_histories(report, &histories);
    if (!error && urds_snapshot_counter(report->snapshot, URDS_CONN_RESET))
        table_show(report, id, "Resets by Address Pair:", reset_columns, reset_rows);
    link_histories_free(&histories);
    return error ?: show_mesh_history(report);
}
