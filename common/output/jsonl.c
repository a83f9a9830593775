#include "common/output/jsonl.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/cli/signals.h"

/* After a signal, a reader that takes nothing for this long is given up. */
#define READER_GRACE_NS (2 * NS_PER_S)
#define FIFO_RETRY_MS 50
#define FIFO_NOTICE_TRIES 20

static int fail(struct jsonl *out, const char *name, int error)
{
    if (!out->error) {
        warnx("cannot write to %s: %s", name,
              error == EINTR ? "a signal came, and nothing was reading it" : strerror(error));
        out->error = -error;
    }
    return -error;
}

/* A run that was killed, or that filled the disk, may have left half a line. */
static bool ends_in_mid_line(int log_fd, const char *path)
{
    struct stat status;
    char last = '\n';
    if (fstat(log_fd, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool known = fd >= 0 && pread(fd, &last, 1, status.st_size - 1) == 1;
    if (fd >= 0)
        close(fd);
    return !known || last != '\n';
}

static bool is_fifo(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

/* The log never blocks, so that a signal can end any wait for it. A FIFO then cannot be opened
 * until it has a reader. */
static int open_log(const char *path)
{
    for (unsigned tries = 1;; tries++) {
        int fd =
            open(path, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
        if (fd >= 0 || errno != ENXIO || !is_fifo(path))
            return fd;
        if (signals_stop_requested()) {
            errno = EINTR;
            return -1;
        }
        if (tries == FIFO_NOTICE_TRIES)
            warnx("waiting for a program to read the log %s, which is a FIFO", path);
        poll(NULL, 0, FIFO_RETRY_MS);
    }
}

int jsonl_open(struct jsonl *out, bool to_stdout, const char *log_path)
{
    *out = (struct jsonl){.to_stdout = to_stdout, .log_path = log_path};
    if (!log_path)
        return 0;
    out->log_fd = open_log(log_path);
    out->to_log = out->log_fd >= 0;
    if (!out->to_log)
        return fail(out, log_path, errno);
    signal(SIGXFSZ, SIG_IGN); /* ulimit -f is then a failed write like any other */
    out->log_is_cut = ends_in_mid_line(out->log_fd, log_path);
    return 0;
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

/* A line takes one write where the kernel allows it, so that the lines of two writers do not mix.
 * Returns how much was written, and leaves errno set if that is not all. */
static size_t write_whole(int fd, const char *text, size_t length)
{
    size_t done = 0;
    while (done < length) {
        ssize_t written = write(fd, text + done, length - done);
        if (written < 0 && errno == EAGAIN) {
            if (signals_wait_for(fd, POLLOUT, READER_GRACE_NS))
                continue;
            errno = EINTR;
            break;
        }
        if (written < 0 && errno != EINTR)
            break;
        done += (size_t)MAX(written, 0);
    }
    return done;
}

static int append_to_log(struct jsonl *out, const char *text, size_t length)
{
    if (out->log_error == -EINTR) /* its reader has been waited for once already */
        return -EINTR;
    size_t done = write_whole(out->log_fd, text, length);
    if (done)
        out->log_is_cut = text[done - 1] != '\n';
    if (done == length)
        return 0;
    int result = fail(out, out->log_path, errno);
    out->log_error = out->log_error ?: result;
    return result;
}

/* Once part of a line is lost, the rest is not written, because it could make the line look whole.
 */
static void flush(struct jsonl_stream *stream, const char *text, size_t length)
{
    struct jsonl *out = stream->out;
    if (out->to_log && !stream->log_result)
        stream->log_result = append_to_log(out, text, length);
    if (out->to_stdout && !stream->stdout_result &&
        write_whole(STDOUT_FILENO, text, length) < length) {
        stream->stdout_result = fail(out, "standard output", errno);
        out->stdout_lost = true;
    }
}

static void put(struct jsonl_stream *stream, const char *text, size_t length)
{
    if (length > sizeof(stream->buffer) - stream->length) {
        flush(stream, stream->buffer, stream->length);
        stream->length = 0;
    }
    if (length > sizeof(stream->buffer)) {
        flush(stream, text, length);
        return;
    }
    memcpy(stream->buffer + stream->length, text, length);
    stream->length += length;
}

/* Frees the value. The last bytes of its text can be left out, to keep it open. */
static void put_value(struct jsonl_stream *stream, struct json_object *value, size_t left_out)
{
    size_t length;
    if (jsonl_enabled(stream->out)) {
        const char *json =
            json_object_to_json_string_length(value, JSON_C_TO_STRING_NOSLASHESCAPE, &length);
        if (value && json)
            put(stream, json, length - left_out);
        else
            stream->log_result = stream->stdout_result =
                fail(stream->out, "the JSON output", ENOMEM);
    }
    json_object_put(value);
}

static void begin_line(struct jsonl_stream *stream, struct jsonl *out, struct json_object *line)
{
    if (out->writer[0])
        jsonl_add_string(line, "writer", out->writer);
    stream->out = out;
    stream->count = stream->length = 0;
    stream->stdout_result = 0;
    stream->log_result = out->to_log && out->log_is_cut ? append_to_log(out, "\n", 1) : 0;
}

static int end_line(struct jsonl_stream *stream)
{
    put(stream, "\n", 1);
    flush(stream, stream->buffer, stream->length);
    return stream->log_result ?: stream->stdout_result;
}

int jsonl_write(struct jsonl *out, struct json_object *line)
{
    struct jsonl_stream stream;
    begin_line(&stream, out, line);
    put_value(&stream, line, 0);
    return end_line(&stream);
}

void jsonl_stream_begin(struct jsonl_stream *stream, struct jsonl *out, struct json_object *line,
                        const char *key)
{
    begin_line(stream, out, line);
    put_value(stream, jsonl_add_array(line, key) ? json_object_get(line) : NULL, strlen("]}"));
    json_object_put(line);
}

void jsonl_stream_add(struct jsonl_stream *stream, struct json_object *element)
{
    if (stream->count++)
        put(stream, ",", 1);
    put_value(stream, element, 0);
}

int jsonl_stream_end(struct jsonl_stream *stream)
{
    put(stream, "]}", 2);
    return end_line(stream);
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

/* json-c 0.13 has no unsigned integers, but it prints a double with whatever digits it is given. */
static struct json_object *new_uint(uint64_t value)
{
    if (value <= INT64_MAX)
        return json_object_new_int64((int64_t)value);
    char digits[sizeof("18446744073709551615")];
    snprintf(digits, sizeof(digits), "%" PRIu64, value);
    return json_object_new_double_s((double)value, digits);
}

void jsonl_add_uint(struct json_object *to, const char *key, uint64_t value)
{
    add(to, key, new_uint(value));
}

void jsonl_add_nonzero(struct json_object *to, const char *key, uint64_t value)
{
    add(to, key, value ? new_uint(value) : NULL);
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
