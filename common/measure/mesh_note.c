#include "common/measure/mesh_note.h"

#include <json-c/json_tokener.h>
#include <string.h>
#include <urds.h>

#include "common/base/text.h"
#include "common/output/json_read.h"
#include "common/output/jsonl.h"

#define NOTE_DEPTH 3
#define MEMBER_TEXT 512

/* Each list ends with NULL. */
static const struct line_form {
    const char *type;
    const char *texts[10], *counts[6], *numbers[4], *flag;
} forms[] = {
    {"mesh", {"name"}, {"pid", "hosts", "visits"}, {"time_s", "interval_s"}, "reload_failed"},
    {"mesh_path",
     {"peer", "peer_port", "port", "address", "transport", "state", "detail", "clock"},
     {"sent", "lost", "dropped_outbound", "dropped_inbound"},
     {"since_s", "loss_percent", "rtt_us"},
     "lossy"},
    {"mesh_visit", {"peer", "peer_port", "port", "address", "transport"}, {NULL}, {NULL}, NULL},
    {"mesh_event",
     {"event", "peer", "peer_port", "port", "address", "transport", "state", "text"},
     {"dropped_outbound", "dropped_inbound", "resets"},
     {"time_s", "duration_s"},
     NULL},
};

int mesh_note_write(const char *name, struct json_object *lines)
{
    const char *text = json_object_to_json_string_ext(lines, JSON_C_TO_STRING_PLAIN) ?: "";
    return urds_note_write(name, text, strlen(text));
}

static struct json_object *clean_copy(struct json_object *line, const struct line_form *form)
{
    struct json_object *copy = jsonl_line(form->type);
    char safe[MEMBER_TEXT];
    for (const char *const *key = form->texts; *key; key++)
        jsonl_add_string(copy, *key,
                         text_safe(safe, sizeof(safe), string_at(line, *key), SIZE_MAX));
    for (const char *const *key = form->counts; *key; key++)
        jsonl_add_uint(copy, *key, value_uint(value_at(line, *key)));
    for (const char *const *key = form->numbers; *key; key++)
        jsonl_add_double(copy, *key, seconds_at(line, *key));
    if (form->flag)
        jsonl_add_bool(copy, form->flag, flag_at(line, form->flag));
    return copy;
}

struct json_object *mesh_note_parse(const void *data, size_t length)
{
    struct json_tokener *tokener = length <= URDS_NOTE_MAX ? json_tokener_new_ex(NOTE_DEPTH) : NULL;
    struct json_object *note = tokener ? json_tokener_parse_ex(tokener, data, (int)length) : NULL;
    struct json_object *lines = json_object_new_array();
    for (size_t i = 0; lines && i < value_length(note) && i < MESH_HISTORY_KEPT; i++)
        for (size_t form = 0; form < sizeof(forms) / sizeof(*forms); form++)
            if (message_is(value_item(note, i), forms[form].type))
                json_object_array_add(lines, clean_copy(value_item(note, i), &forms[form]));
    json_object_put(note);
    if (tokener)
        json_tokener_free(tokener);
    return lines;
}
