/* Members of a line that nobody has vouched for. Each of these takes any value, or NULL. */
#pragma once

#include <errno.h>
#include <json-c/json_object.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#define VALUE_MAX 1e18
#define VALUE_MAX_SECONDS 4e9 /* two of them, in nanoseconds, fit in 63 bits */

static inline struct json_object *value_at(struct json_object *object, const char *key)
{
    return json_object_object_get(object, key);
}

/* NAN unless it is a number from 0 to max, quoted or not. */
static inline double value_number(struct json_object *value, double max)
{
    if (!value || json_object_is_type(value, json_type_boolean))
        return NAN;
    errno = 0;
    double number = json_object_get_double(value);
    return !errno && number >= 0 && number <= max ? number : NAN;
}

static inline double number_at(struct json_object *object, const char *key)
{
    return value_number(value_at(object, key), VALUE_MAX);
}

static inline double seconds_at(struct json_object *object, const char *key)
{
    return value_number(value_at(object, key), VALUE_MAX_SECONDS);
}

/* Empty unless it is a string. Not yet safe to print. */
static inline const char *value_string(struct json_object *value)
{
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

static inline const char *string_at(struct json_object *object, const char *key)
{
    return value_string(value_at(object, key));
}

static inline bool string_is(struct json_object *object, const char *key, const char *text)
{
    return strcmp(string_at(object, key), text) == 0;
}

static inline bool flag_at(struct json_object *object, const char *key)
{
    return json_object_get_boolean(value_at(object, key));
}

/* 0 unless it is an array. */
static inline size_t value_length(struct json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

static inline struct json_object *value_item(struct json_object *array, size_t index)
{
    return index < value_length(array) ? json_object_array_get_idx(array, index) : NULL;
}
