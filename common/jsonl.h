/* JSON Lines, to stdout, a log file or both. docs/json.md describes the lines. */
#ifndef COMMON_JSONL_H
#define COMMON_JSONL_H

#include <json-c/json_object.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeros is a writer that writes nowhere. */
struct jsonl {
    bool to_stdout, to_log;
    int log_fd;
    const char *log_path;
    int error; /* the first failed write, as -errno */
};

/* log_path may be NULL; the log is appended to. A failure is reported on stderr. */
int jsonl_open(struct jsonl *out, bool to_stdout, const char *log_path);
/* Returns the first error of any write, or 0. */
int jsonl_close(struct jsonl *out);

static inline bool jsonl_enabled(const struct jsonl *out)
{
    return out->to_stdout || out->to_log;
}

/* A new line: an object with its "type". */
struct json_object *jsonl_line(const char *type);
/* Writes the line through to the kernel and frees it. The first failure is reported on stderr. */
int jsonl_write(struct jsonl *out, struct json_object *line);

/* Each of these sets a member of an object, or with a NULL key appends to an array. */
void jsonl_add_null(struct json_object *to, const char *key);
void jsonl_add_bool(struct json_object *to, const char *key, bool value);
void jsonl_add_int(struct json_object *to, const char *key, int64_t value);
void jsonl_add_uint(struct json_object *to, const char *key, uint64_t value);
/* For what has no value 0, such as an MTU: 0 gives null. */
void jsonl_add_nonzero(struct json_object *to, const char *key, uint64_t value);
/* Rounded to six decimals. NAN, which stands for "not measured", and infinity give null. */
void jsonl_add_double(struct json_object *to, const char *key, double value);
/* Any bytes, made safe by text_safe. NULL or empty text gives null. */
void jsonl_add_string(struct json_object *to, const char *key, const char *text);
/* These return the new member, which its parent owns. */
struct json_object *jsonl_add_object(struct json_object *to, const char *key);
struct json_object *jsonl_add_array(struct json_object *to, const char *key);

#endif
