#include "common/output/json_read.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/output/jsonl.h"

double value_number(struct json_object *value, double max)
{
    if (!value || json_object_is_type(value, json_type_boolean))
        return NAN;
    errno = 0;
    double number = json_object_get_double(value);
    return !errno && number >= 0 && number <= max ? number : NAN;
}

/* json-c 0.13 has no unsigned integers, so a number at the signed limit is read from its digits. */
uint64_t value_uint(struct json_object *value)
{
    int64_t number = json_object_get_int64(value);
    if (number == INT64_MAX)
        return strtoull(json_object_get_string(value), NULL, 10);
    return number < 0 ? 0 : (uint64_t)number;
}

const char *value_string(struct json_object *value)
{
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

size_t value_length(struct json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

struct json_object *value_item(struct json_object *array, size_t index)
{
    return index < value_length(array) ? json_object_array_get_idx(array, index) : NULL;
}

struct json_object *value_at(struct json_object *object, const char *key)
{
    return json_object_object_get(object, key);
}

double number_at(struct json_object *object, const char *key)
{
    return value_number(value_at(object, key), VALUE_MAX);
}

double seconds_at(struct json_object *object, const char *key)
{
    return value_number(value_at(object, key), VALUE_MAX_SECONDS);
}

const char *string_at(struct json_object *object, const char *key)
{
    return value_string(value_at(object, key));
}

bool string_is(struct json_object *object, const char *key, const char *text)
{
    return strcmp(string_at(object, key), text) == 0;
}

bool flag_at(struct json_object *object, const char *key)
{
    return json_object_get_boolean(value_at(object, key));
}

bool field_is_bad(struct verdict *why, const char *key)
{
    verdict_fail(why, "a control message has a missing or bad \"%s\"", key);
    return false;
}

bool field_read(struct json_object *message, const char *key, uint64_t max, uint64_t *number,
                struct verdict *why)
{
    struct json_object *value = value_at(message, key);
    if (!json_object_is_type(value, json_type_int) || json_object_get_int64(value) < 0 ||
        value_uint(value) > max)
        return field_is_bad(why, key);
    *number = value_uint(value);
    return true;
}

void fields_add(struct json_object *message, const struct field *field, const void *from)
{
    for (; field->key; field++)
        jsonl_add_uint(message, field->key,
                       *(const uint64_t *)((const char *)from + field->member));
}

bool fields_read(struct json_object *message, const struct field *field, void *into,
                 struct verdict *why)
{
    for (; field->key; field++)
        if (!field_read(message, field->key, field->max, (uint64_t *)((char *)into + field->member),
                        why))
            return false;
    return true;
}
