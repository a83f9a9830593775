#include "info/mesh/mesh.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/base/number.h"
#include "common/measure/mesh_note.h"
#include "common/output/json_read.h"
#include "common/output/table.h"
#include "info/mesh/findings.h"
#include "info/view/fields.h"

/* rdsd writes its view each second. */
#define STALE_S 15
#define MAX_NOTES 16U

struct note_reader {
    struct info_report *report;
    unsigned shown, stale;
};

static void as_lossy(struct json_object *value, char text[CELL_TEXT])
{
    snprintf(text, CELL_TEXT, "%s", json_object_get_boolean(value) ? "yes" : "no");
}

static const struct column path_columns[] = {
    {.heading = "Peer", .key = "peer", .left = true},
    {.heading = "PeerPort", .key = "peer_port", .left = true},
    {.heading = "Port", .key = "port", .left = true},
    {.heading = "Transport", .key = "transport", .left = true},
    {.heading = "State", .key = "state", .left = true},
    {.heading = "Sent", .key = "sent"},
    {.heading = "Lost", .key = "lost"},
    {.heading = "DropOut", .key = "dropped_outbound"},
    {.heading = "DropIn", .key = "dropped_inbound"},
    {.heading = "Lossy", .key = "lossy", .format = as_lossy},
    {.heading = "RTT(us)", .key = "rtt_us", .format = cell_one_decimal},
    {0},
};

static const char *time_at(struct json_object *line, char text[TIME_TEXT])
{
    return time_text_of_seconds(seconds_at(line, "time_s"), text);
}

static void print_route(struct json_object *line)
{
    const char *peer_port = string_at(line, "peer_port"), *port = string_at(line, "port");
    printf("%s%s%s%s%s", string_at(line, "peer"), peer_port[0] ? " port " : "", peer_port,
           port[0] ? " from " : "", port);
}

static void print_paths(struct json_object *lines)
{
    struct layout layout;
    layout_init(&layout, path_columns, (struct layout_style){0});
    for (size_t i = 0; i < value_length(lines); i++)
        if (message_is(value_item(lines, i), "mesh_path"))
            layout_fit(&layout, value_item(lines, i));
    layout_print(&layout, NULL, stdout);
    for (size_t i = 0; i < value_length(lines); i++) {
        struct json_object *line = value_item(lines, i);
        if (message_is(line, "mesh_path")) {
            layout_print(&layout, line, stdout);
        } else if (message_is(line, "mesh_visit")) {
            fputs("No reply on the last visit to ", stdout);
            print_route(line);
            putchar('\n');
        }
    }
}

static void print_view(struct json_object *lines, const struct findings *findings)
{
    struct json_object *head = value_item(lines, 0);
    const char *name = string_at(head, "name");
    printf("\nMesh of %" PRIu64 " hosts, as rdsd[%" PRIu64 "] sees it from %s:\n",
           value_uint(value_at(head, "hosts")), value_uint(value_at(head, "pid")),
           name[0] ? name : "a host that is not in the list");
    if (value_length(lines) > 1)
        print_paths(lines);
    else
        puts("Nothing is probed yet. If that lasts, check that the list has other hosts, and that "
             "the name server answers.");
    if (flag_at(head, "reload_failed"))
        puts("The list was refused when it was last read, so the old one is in use. rdsd's log has "
             "the cause.");
    findings_print(findings, stdout);
}

static void write_lines(struct info_report *report, struct json_object *lines, uint32_t uid)
{
    for (size_t i = 0; i < value_length(lines); i++) {
        jsonl_add_uint(value_item(lines, i), "uid", uid);
        jsonl_write(&report->json, json_object_get(value_item(lines, i)));
    }
}

static void show_view(struct info_report *report, struct json_object *lines, uint32_t uid)
{
    struct findings findings = {0};
    mesh_find_faults(lines, &findings);
    if (report->options->json) {
        findings_write(value_item(lines, 0), &findings);
        write_lines(report, lines, uid);
    } else {
        print_view(lines, &findings);
    }
    findings_free(&findings);
}

static bool has_room(const struct note_reader *reader, uint32_t uid)
{
    if (reader->shown + reader->stale >= MAX_NOTES)
        warnx("the mesh of user %u is left out: it is past the limit of %u", uid, MAX_NOTES);
    return reader->shown + reader->stale < MAX_NOTES;
}

/* An old view is not shown at all, since it would say that all is well when nothing is watching. */
static void take_view(const void *data, size_t length, uint32_t uid, void *context)
{
    struct note_reader *reader = context;
    if (!has_room(reader, uid))
        return;
    struct json_object *lines = mesh_note_parse(data, length);
    struct json_object *head = value_length(lines) ? value_item(lines, 0) : NULL;
    char time[TIME_TEXT];
    if (!message_is(head, "mesh")) {
        reader->stale++;
        warnx("the mesh of user %u is left out: its note is damaged", uid);
    } else if (fabs((double)clock_wall_ns() / NS_PER_S - seconds_at(head, "time_s")) < STALE_S) {
        reader->shown++;
        show_view(reader->report, lines, uid);
    } else {
        reader->stale++;
        warnx("rdsd[%" PRIu64 "] last showed its mesh at %s, so it was killed or is stopped",
              value_uint(value_at(head, "pid")), time_at(head, time));
    }
    json_object_put(lines);
}

int show_mesh(struct info_report *report, enum view_id id)
{
    struct note_reader reader = {.report = report};
    int error = urds_note_visit(MESH_NOTE, take_view, &reader);
    (void)id;
    if (error || reader.shown)
        return error;
    warnx("no mesh is running here; start one with rdsd --probe HOSTS");
    return -ESRCH;
}

static void print_events(struct json_object *lines)
{
    char time[TIME_TEXT];
    puts("\nMesh History:");
    for (size_t i = 0; i < value_length(lines); i++) {
        struct json_object *line = value_item(lines, i);
        printf("  %s  ", time_at(line, time));
        print_route(line);
        printf("%s%s\n", string_at(line, "peer")[0] ? ": " : "", string_at(line, "text"));
    }
}

static void take_history(const void *data, size_t length, uint32_t uid, void *context)
{
    struct note_reader *reader = context;
    if (!has_room(reader, uid))
        return;
    struct json_object *lines = mesh_note_parse(data, length);
    reader->shown++;
    if (!value_length(lines))
        warnx("the mesh history of user %u is left out: its note is damaged", uid);
    else if (reader->report->options->json)
        write_lines(reader->report, lines, uid);
    else
        print_events(lines);
    json_object_put(lines);
}

int show_mesh_history(struct info_report *report)
{
    return urds_note_visit(MESH_HISTORY_NOTE, take_history,
                           &(struct note_reader){.report = report});
}
