#include "info/tables/connection_merge.h"

#include <errno.h>
#include <string.h>

#include "common/output/json_read.h"

#define KEY_TEXT (2 * URDS_ADDR_TEXT + 16)
#define NO_FLAGS "----"

struct connection_merger {
    struct row_sink sink; /* first, so that a pointer to it can be cast to the whole */
    struct row_sink *output;
    struct json_object *kernel_rows, *by_key; /* the same rows, as an array and as an index */
};

/* A mainline kernel's IPv6 table has no ToS, which then reads as 0. */
static const char *key_of(struct json_object *row, char key[KEY_TEXT])
{
    snprintf(key, KEY_TEXT, "%s %s %d", string_at(row, "local_addr"), string_at(row, "remote_addr"),
             json_object_get_int(value_at(row, "tos")));
    return key;
}

static void keep_kernel_row(struct row_sink *sink, struct json_object *row)
{
    struct connection_merger *merger = (struct connection_merger *)sink;
    char key[KEY_TEXT];

    json_object_array_add(merger->kernel_rows, row);
    json_object_object_add(merger->by_key, key_of(row, key), json_object_get(row));
}

/* A sequence number is one more than the count of messages, or 0 before the first. */
static void add_sequence(struct json_object *into, struct json_object *from, const char *name)
{
    uint64_t first = (uint64_t)json_object_get_int64(value_at(into, name));
    uint64_t second = (uint64_t)json_object_get_int64(value_at(from, name));

    jsonl_add_uint(into, name, first + second - (first && second));
}

static void add_to_kernel_row(struct row_sink *sink, struct json_object *row)
{
    char key[KEY_TEXT], flags[] = NO_FLAGS;
    struct json_object *into =
        value_at(((struct connection_merger *)sink)->by_key, key_of(row, key));
    const char *ours = string_at(row, "flags");

    if (into && strcmp(ours, NO_FLAGS) != 0) {
        for (size_t i = 0; flags[i]; i++)
            flags[i] = (ours[i] != '-' ? ours : string_at(into, "flags"))[i];
        jsonl_add_string(into, "flags", flags);
        add_sequence(into, row, "next_tx");
        add_sequence(into, row, "next_rx");
    }
    json_object_put(row);
}

static void pass_if_new(struct row_sink *sink, struct json_object *row)
{
    struct connection_merger *merger = (struct connection_merger *)sink;
    char key[KEY_TEXT];

    if (value_at(merger->by_key, key_of(row, key)))
        json_object_put(row);
    else
        merger->output->take(merger->output, row);
}

static void merge(struct connection_merger *merger, const struct info_report *report,
                  row_source *kernel, row_source *ours)
{
    merger->sink.take = keep_kernel_row;
    kernel(report, VIEW_CONNECTIONS, &merger->sink);
    size_t count = value_length(merger->kernel_rows);
    merger->sink.take = add_to_kernel_row;
    if (count)
        ours(report, VIEW_CONNECTIONS, &merger->sink);
    for (size_t i = 0; i < count; i++)
        merger->output->take(merger->output, json_object_get(value_item(merger->kernel_rows, i)));
    merger->sink.take = pass_if_new;
    ours(report, VIEW_CONNECTIONS, &merger->sink);
}

void connections_merge(const struct info_report *report, row_source *kernel, row_source *ours,
                       struct row_sink *sink)
{
    struct connection_merger merger = {
        .output = sink, .kernel_rows = json_object_new_array(), .by_key = json_object_new_object()};

    if (merger.kernel_rows && merger.by_key)
        merge(&merger, report, kernel, ours);
    else
        merger.sink.error = -ENOMEM;
    sink->error = merger.sink.error;
    json_object_put(merger.kernel_rows);
    json_object_put(merger.by_key);
}
