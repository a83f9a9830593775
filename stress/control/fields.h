/* The members of control messages. Each reader returns false, and says why, for a bad one. */
#pragma once

#include <json-c/json_object.h>

#include "common/output/verdict.h"
#include "stress/plan/totals.h"

/* A uint64_t in a struct. Each table of these ends with a NULL key. */
struct field {
    const char *key;
    size_t member;
    uint64_t max;
};

bool message_is(struct json_object *message, const char *type);
/* These two give "" for anything but a string. */
const char *field_as_text(struct json_object *value);
const char *field_text(struct json_object *message, const char *key);
/* Adds the reason, and returns false. */
bool field_is_bad(struct verdict *why, const char *key);
bool field_read(struct json_object *message, const char *key, uint64_t max, uint64_t *number,
                struct verdict *why);

void fields_add(struct json_object *message, const struct field *field, const void *from);
bool fields_read(struct json_object *message, const struct field *field, void *into,
                 struct verdict *why);
void fields_add_totals(struct json_object *message, const struct totals *totals);
bool fields_read_totals(struct json_object *message, struct totals *totals, struct verdict *why);
