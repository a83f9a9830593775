#include "common/jsonl.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"

static int fail(struct jsonl *out, const char *name, int error)
{
    if (!out->error) {
        warnx("cannot write to %s: %s", name, strerror(error));
        out->error = -error;
    }
    return -error;
}

int jsonl_open(struct jsonl *out, bool to_stdout, const char *log_path)
{
    *out = (struct jsonl){.to_stdout = to_stdout, .log_path = log_path};
    if (!log_path)
        return 0;
    out->log_fd = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    out->to_log = out->log_fd >= 0;
    return out->to_log ? 0 : fail(out, log_path, errno);
}

int jsonl_close(struct jsonl *out)
{
    if (out->to_log && close(out->log_fd) < 0)
        fail(out, out->log_path, errno);
    out->to_log = false;
    return out->error;
}

struct json_object *jsonl_line(const char *type)
{
    struct json_object *line = json_object_new_object();
    jsonl_add_string(line, "type", type);
    return line;
}

/* One write per line where the kernel allows, so that two writers of a log do not mix. */
static int write_whole(struct jsonl *out, int fd, const char *name, const char *text)
{
    for (size_t left = strlen(text); left;) {
        ssize_t written = write(fd, text, left);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return fail(out, name, errno);
        text += written;
        left -= (size_t)written;
    }
    return 0;
}

static int write_line(struct jsonl *out, struct json_object *line)
{
    const char *json = json_object_to_json_string_ext(line, JSON_C_TO_STRING_NOSLASHESCAPE);
    char *text;
    if (!line || !json || asprintf(&text, "%s\n", json) < 0)
        return fail(out, "the JSON output", ENOMEM);

    int logged = out->to_log ? write_whole(out, out->log_fd, out->log_path, text) : 0;
    int shown = out->to_stdout ? write_whole(out, STDOUT_FILENO, "standard output", text) : 0;
    free(text);
    return logged ? logged : shown;
}

int jsonl_write(struct jsonl *out, struct json_object *line)
{
    int result = jsonl_enabled(out) ? write_line(out, line) : 0;
    json_object_put(line);
    return result;
}

static struct json_object *add(struct json_object *to, const char *key, struct json_object *value)
{
    if (to &&
        (key ? json_object_object_add(to, key, value) : json_object_array_add(to, value)) == 0)
        return value;
    json_object_put(value);
    return NULL;
}

void jsonl_add_null(struct json_object *to, const char *key)
{
    add(to, key, NULL);
}

void jsonl_add_bool(struct json_object *to, const char *key, bool value)
{
    add(to, key, json_object_new_boolean(value));
}

void jsonl_add_int(struct json_object *to, const char *key, int64_t value)
{
    add(to, key, json_object_new_int64(value));
}

void jsonl_add_uint(struct json_object *to, const char *key, uint64_t value)
{
    add(to, key, json_object_new_uint64(value));
}

void jsonl_add_nonzero(struct json_object *to, const char *key, uint64_t value)
{
    add(to, key, value ? json_object_new_uint64(value) : NULL);
}

void jsonl_add_double(struct json_object *to, const char *key, double value)
{
    if (!isfinite(value)) {
        jsonl_add_null(to, key);
        return;
    }
    /* json-c alone would print 2.1 as 2.1000000000000001. */
    char text[DBL_MAX_10_EXP + 16];
    int length = snprintf(text, sizeof(text), "%.6f", value);
    while (text[length - 1] == '0' && text[length - 2] != '.')
        text[--length] = '\0';
    add(to, key, json_object_new_double_s(value, text));
}

void jsonl_add_string(struct json_object *to, const char *key, const char *text)
{
    size_t length = text ? strlen(text) : 0;
    char *safe = length ? malloc(length + 1) : NULL;
    add(to, key, safe ? json_object_new_string(text_safe(safe, length + 1, text, length)) : NULL);
    free(safe);
}

struct json_object *jsonl_add_object(struct json_object *to, const char *key)
{
    return add(to, key, json_object_new_object());
}

struct json_object *jsonl_add_array(struct json_object *to, const char *key)
{
    return add(to, key, json_object_new_array());
}
