/* --history: when each link went down, for how long, how often and why. */
#include <inttypes.h>

#include "common/base/number.h"
#include "info/history/events.h"
#include "info/history/link_history.h"
#include "info/tables/connections.h"
#include "info/view/fields.h"
#include "info/view/table.h"

static const char *const fate_names[] = {
    [OWNER_ENDED] = "ended",
    [OWNER_RUNNING] = "running",
    [OWNER_STOPPED] = "stopped",
    [OWNER_KILLED] = "killed",
};

static const char *const fate_phrases[] = {
    [OWNER_ENDED] = "has closed the endpoint",
    [OWNER_RUNNING] = "is running",
    [OWNER_STOPPED] = "is stopped",
    [OWNER_KILLED] = "was killed",
};

static bool is_of_a_link(const struct story *story)
{
    return story_last(story)->kind != URDS_HISTORY_KILLED;
}

static void print_summary(const struct story *story)
{
    char total[NUMBER_TEXT], longest[NUMBER_TEXT];

    if (story->downs)
        printf("  Went down %" PRIu64 " time%s", story->downs, story->downs == 1 ? "" : "s");
    else
        fputs("  Had trouble connecting", stdout);
    if (story->down_ns)
        printf(", for %s", span_text(story->down_ns, total));
    if (story->down_ns > story->longest_down_ns)
        printf(" in all and %s at most", span_text(story->longest_down_ns, longest));
    if (story->down_for_ns)
        printf(". Still down after %s.", span_text(story->down_for_ns, total));
    else
        fputs(story->recovered ? ". It came up again." : ". It did not come up again.", stdout);
    printf(" The process %s.\n", fate_phrases[story->fate]);
}

static void print_story(const struct story *story)
{
    char subject[SUBJECT_TEXT], time[TIME_TEXT], text[EVENT_TEXT];
    const char *remedy = urds_reason_remedy(story->reason);

    printf("%s\n", history_subject_text(story_last(story), subject));
    if (is_of_a_link(story))
        print_summary(story);
    for (size_t i = 0; i < story->count; i++)
        printf("  %s  %s%s\n", time_text(story->entries[i]->event.time_ns, time),
               is_of_a_link(story) ? "" : "last seen; ",
               history_event_text(story->entries[i], text));
    if (story->reason != URDS_REASON_NONE && remedy[0])
        printf("  Advice: %s\n", remedy);
}

static struct json_object *summary_row(const struct story *story)
{
    const struct urds_history_view *last = story_last(story);
    struct json_object *row = jsonl_line("link_history");

    field_owner(row, &last->owner);
    jsonl_add_string(row, "process", fate_names[story->fate]);
    field_ends(row, &last->event.local, &last->event.peer);
    field_path(row, &last->event.path);
    jsonl_add_uint(row, "downs", story->downs);
    jsonl_add_double(row, "down_s", (double)story->down_ns / NS_PER_S);
    jsonl_add_double(row, "longest_down_s", (double)story->longest_down_ns / NS_PER_S);
    jsonl_add_bool(row, "recovered", story->recovered);
    jsonl_add_bool(row, "still_down", story->down_for_ns != 0);
    field_reason(row, story->reason);
    jsonl_add_string(row, "remedy", urds_reason_remedy(story->reason));
    return row;
}

static void write_story(struct jsonl *json, const struct story *story)
{
    if (is_of_a_link(story))
        jsonl_write(json, summary_row(story));
    for (size_t i = 0; i < story->count; i++)
        jsonl_write(json, history_event_row(story->entries[i]));
}

static void as_time(struct json_object *value, char text[CELL_TEXT])
{
    time_text((uint64_t)(json_object_get_double(value) * 1000) * NS_PER_MS, text);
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

/* These counts stay whole when old events make way for new ones. */
static void reset_rows(const struct report *report, enum view_id id, struct row_sink *sink)
{
    struct connection_cursor cursor = {.snapshot = report->snapshot};
    struct connection connection;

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

static void tell(struct report *report, const struct stories *stories)
{
    if (!report->options->json)
        printf("\nLink History:\n%s", stories->count ? "" : "No link has failed.\n");
    for (size_t i = 0; i < stories->count; i++) {
        if (report->options->json) {
            write_story(&report->json, &stories->list[i]);
            continue;
        }
        if (i)
            putchar('\n');
        print_story(&stories->list[i]);
    }
}

int show_history(struct report *report, enum view_id id)
{
    struct stories stories;
    int error = stories_gather(&stories, report->snapshot, (uint64_t)clock_wall_ns());

    if (!error)
        tell(report, &stories);
    if (!error && urds_snapshot_counter(report->snapshot, URDS_CONN_RESET))
        table_show(report, id, "Resets by Address Pair:", reset_columns, reset_rows);
    stories_free(&stories);
    return error;
}
