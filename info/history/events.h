/* One entry of the history, in words and as JSON. */
#pragma once

#include <urds_inspect.h>

#include "common/output/jsonl.h"

#define EVENT_TEXT 384
#define SUBJECT_TEXT 256

/* "rds-ping[812] 192.0.2.1:4000 -> 192.0.2.2:18636 over verbs rxe0:1". Returns text. */
const char *history_subject_text(const struct urds_history_view *entry, char text[SUBJECT_TEXT]);
/* "down: reset: ..." or "up again after 3 s". Returns text. */
const char *history_event_text(const struct urds_history_view *entry, char text[EVENT_TEXT]);
struct json_object *history_event_row(const struct urds_history_view *entry);
/* Like number_duration_text, for any value that a state file can hold. */
const char *span_text(uint64_t ns, char *text);
