#include "stress/logreport/logs.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/output/json_read.h"
#include "common/output/jsonl.h"

#define RECORD_COST 2048U /* of its maps, and its place among the open ones */

struct reading {
    struct logs *logs;
    struct lines lines;
    const char *name;
    struct json_object *open; /* for each writer in mid-run, the number of its record */
    size_t understood, skipped, first_skipped;
};

static struct record *new_record(struct reading *reading)
{
    struct logs *logs = reading->logs;
    if (!budget_spend(&logs->budget, RECORD_COST) ||
        !budget_grow(&logs->budget, &logs->records, logs->record_count, sizeof(*logs->records)))
        return NULL;
    struct record *record = &logs->records[logs->record_count];
    *record = (struct record){.file = reading->name,
                              .line = reading->lines.number,
                              .order = logs->record_count++,
                              .start_s = NAN,
                              .end_s = NAN};
    return record;
}

/* A writer ends each run with a summary. Where lines name no writer, only a second start tells
 * that the one before was killed, unless it begins the next step of a sweep. */
static struct record *record_for(struct reading *reading, struct json_object *line,
                                 const char *writer)
{
    struct json_object *number = value_at(reading->open, writer);
    struct record *record = number ? &reading->logs->records[json_object_get_int64(number)] : NULL;
    if (record &&
        (writer[0] || !string_is(line, "type", "start") || !record->start || record->between_steps))
        return record;
    record = new_record(reading);
    if (record)
        jsonl_add_uint(reading->open, writer, record->order);
    return record;
}

static bool is_of_a_run(struct json_object *line)
{
    static const char *const types[] = {"interval", "reply",     "start",   "summary",
                                        "port",     "step",      "stall",   "fault",
                                        "link_up",  "link_down", "timeout", "peer_dropped"};
    for (size_t i = 0; i < sizeof(types) / sizeof(types[0]); i++)
        if (string_is(line, "type", types[i]))
            return true;
    return false;
}

static void take_line(struct reading *reading, struct log_line *line)
{
    char writer[32];
    snprintf(writer, sizeof(writer), "%s", string_at(line->record, "writer"));
    struct record *record =
        is_of_a_run(line->record) ? record_for(reading, line->record, writer) : NULL;
    if (!record) {
        json_object_put(line->record);
        pairs_free(line->pairs);
        return;
    }
    reading->understood++;
    record_add(record, line, &reading->logs->budget);
    if (record->summary)
        json_object_object_del(reading->open, writer);
}

/* Between runs, a cut line is all that is left of one, and that run has not passed. */
static void skip_line(struct reading *reading, enum line_kind kind)
{
    const struct logs *logs = reading->logs;
    if (!reading->skipped++)
        reading->first_skipped = reading->lines.number;
    const struct record *last = logs->record_count ? &logs->records[logs->record_count - 1] : NULL;
    bool explained = last && last->file == reading->name && !last->summary;
    if (kind == LINE_DAMAGED && !explained && !json_object_object_length(reading->open))
        new_record(reading);
}

static bool conclude(struct reading *reading, struct verdict *why)
{
    struct logs *logs = reading->logs;
    if (logs->budget.exceeded)
        verdict_fail(why, "%s:%zu: %s", reading->name, reading->lines.number,
                     logs->budget.exceeded);
    else if (ferror(reading->lines.file))
        verdict_fail(why, "cannot read %s: %s", reading->name,
                     strerror(reading->lines.error ?: EIO));
    else if (!reading->understood)
        verdict_fail(why,
                     "%s has no line of a run: it must be what --log or --json wrote, in UTF-8, "
                     "uncompressed, with one JSON object to a line",
                     reading->name);
    else if (reading->skipped)
        verdict_fail(&logs->notes, "%s: left out %zu cut or foreign %s, from line %zu",
                     reading->name, reading->skipped, reading->skipped == 1 ? "line" : "lines",
                     reading->first_skipped);
    return verdict_passed(why);
}

bool logs_read(struct logs *logs, FILE *file, const char *name, struct verdict *why)
{
    struct reading reading = {.logs = logs, .name = name, .open = json_object_new_object()};
    struct log_line line;
    lines_open(&reading.lines, file, &logs->budget);
    if (!reading.open)
        logs->budget.exceeded = "out of memory";
    for (enum line_kind kind; (kind = lines_next(&reading.lines, &line)) != LINE_END;) {
        if (kind == LINE_RECORD)
            take_line(&reading, &line);
        else
            skip_line(&reading, kind);
    }
    bool good = conclude(&reading, why);
    lines_close(&reading.lines);
    json_object_put(reading.open);
    return good;
}

void logs_free(struct logs *logs)
{
    for (size_t i = 0; i < logs->record_count; i++)
        record_free(&logs->records[i]);
    for (size_t i = 0; i < logs->run_count; i++) {
        loads_free(&logs->runs[i].loads);
        findings_free(&logs->runs[i].findings);
        findings_free(&logs->runs[i].regressions);
    }
    free(logs->records);
    free(logs->runs);
}
