/* Reads the members of JSON that came from a peer or a log, and so cannot be trusted. Every
 * function here accepts a value of any type, or NULL. */
#pragma once

#include <json-c/json_object.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/output/verdict.h"

#define VALUE_MAX 1e18
#define VALUE_MAX_SECONDS 4e9 /* the sum of two such times, in nanoseconds, fits in 63 bits */

/* Lenient readers. A value that is missing or of the wrong type reads as empty. */

/* NAN unless it is a number from 0 to max. The number may be in quotes. */
double value_number(struct json_object *value, double max);
/* A whole number, or 0 if it is negative. It also reads all that jsonl_add_uint writes. */
uint64_t value_uint(struct json_object *value);
/* "" unless it is a string. The text is not yet safe to print. */
const char *value_string(struct json_object *value);
/* 0 unless it is an array. */
size_t value_length(struct json_object *array);
struct json_object *value_item(struct json_object *array, size_t index);

/* The same for the member of an object that has the given key. */
struct json_object *value_at(struct json_object *object, const char *key);
double number_at(struct json_object *object, const char *key);
double seconds_at(struct json_object *object, const char *key);
const char *string_at(struct json_object *object, const char *key);
bool string_is(struct json_object *object, const char *key, const char *text);
bool flag_at(struct json_object *object, const char *key);

static inline bool message_is(struct json_object *message, const char *type)
{
    return string_is(message, "type", type);
}

/* Strict readers, for control messages. Each returns false, and adds a reason that names the
 * member, unless the member is a whole number within its limit. */

/* Maps a member to a uint64_t in a struct. Each table of these ends with a NULL key. */
struct field {
    const char *key;
    size_t member; /* the offset in the struct */
    uint64_t max;
};

bool field_read(struct json_object *message, const char *key, uint64_t max, uint64_t *number,
                struct verdict *why);
bool fields_read(struct json_object *message, const struct field *field, void *into,
                 struct verdict *why);
/* Writes the members that fields_read reads. */
void fields_add(struct json_object *message, const struct field *field, const void *from);
/* For a check that the caller made itself: adds the reason, and returns false. */
bool field_is_bad(struct verdict *why, const char *key);
