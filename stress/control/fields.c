#include "stress/control/fields.h"

#include <string.h>

#include "common/output/jsonl.h"

static const struct field totals_fields[] = {
    {"measured_ns", offsetof(struct totals, measured_ns), INT64_MAX},
    {"measured_acks", offsetof(struct totals, measured_acks), INT64_MAX},
    {"p99_ns", offsetof(struct totals, p99_ns), INT64_MAX},
    {"drained", offsetof(struct totals, drained), 1},
    {0},
};

const char *field_as_text(struct json_object *value)
{
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

const char *field_text(struct json_object *message, const char *key)
{
    return field_as_text(json_object_object_get(message, key));
}

bool message_is(struct json_object *message, const char *type)
{
    return strcmp(field_text(message, "type"), type) == 0;
}

bool field_is_bad(struct verdict *why, const char *key)
{
    verdict_fail(why, "a control message has a missing or bad \"%s\"", key);
    return false;
}

bool field_read(struct json_object *message, const char *key, uint64_t max, uint64_t *number,
                struct verdict *why)
{
    struct json_object *value = json_object_object_get(message, key);
    if (!json_object_is_type(value, json_type_int) || json_object_get_int64(value) < 0 ||
        json_object_get_uint64(value) > max)
        return field_is_bad(why, key);
    *number = json_object_get_uint64(value);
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

void fields_add_totals(struct json_object *message, const struct totals *totals)
{
    fields_add(message, totals_fields, totals);
    for (enum count count = 0; count < COUNTS; count++)
        jsonl_add_uint(message, count_name(count), totals->tally.of[count]);
}

bool fields_read_totals(struct json_object *message, struct totals *totals, struct verdict *why)
{
    /* Counts are added up, so they must leave room. Sums of time are only ever divided. */
    for (enum count count = 0; count < COUNTS; count++) {
        bool is_time = count == COUNT_RTT_NS || count == COUNT_SEND_NS;
        if (!field_read(message, count_name(count), is_time ? UINT64_MAX : UINT64_MAX / COUNTS,
                        &totals->tally.of[count], why))
            return false;
    }
    return fields_read(message, totals_fields, totals, why);
}
