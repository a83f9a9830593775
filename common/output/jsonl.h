/* JSON Lines, to stdout, a log file or both. docs/reference/json.md describes the lines. */
#pragma once

#include <json-c/json_object.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeros is a writer that writes nowhere. */
struct jsonl {
    bool to_stdout, to_log;
    int log_fd;
    const char *log_path;
    /* Unless this is empty, each line has it, to tell apart the processes that share a log. */
    char writer[12];
    int error;     /* of the first failed write, as -errno */
    int log_error; /* of the first failed write to the log */
    bool stdout_lost;
    bool log_is_cut; /* it ends in mid-line, so the next line must start a new one */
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

/* A line whose last member is an array too long to hold in memory. Nothing else may be written
 * between its beginning and its end. */
struct jsonl_stream {
    struct jsonl *out;
    int log_result, stdout_result;
    size_t count, length;
    char buffer[1 << 16];
};

/* These free the line and the element. The end returns what jsonl_write would. */
void jsonl_stream_begin(struct jsonl_stream *stream, struct jsonl *out, struct json_object *line,
                        const char *key);
void jsonl_stream_add(struct jsonl_stream *stream, struct json_object *element);
int jsonl_stream_end(struct jsonl_stream *stream);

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
