#include "common/cli/hosts.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/cli/hosts_syntax.h"
#include "common/cli/signals.h"

#define MAX_FILES 1024
#define MAX_DEPTH 8

struct hosts_reader {
    struct host_list list;
    const char *path; /* of the first file, or NULL if there is only text */
    /* The files' texts follow one another here, each with a NUL after it. */
    char *texts;
    size_t bytes_read, file_count;
    struct file_id {
        dev_t device;
        ino_t inode;
    } files[MAX_FILES];
};

static int parse_text(struct hosts_reader *reader, const char *text, unsigned depth, char *error,
                      size_t size);

static int fail_with(int number, char *error, size_t size)
{
    snprintf(error, size, "%s", strerror(number));
    return -number;
}

/* The file may be a pipe, so its size is not known. Returns how many bytes it read, or -errno. */
static ssize_t read_up_to(int fd, char *text, size_t room)
{
    size_t length = 0;
    while (length < room) {
        if (!signals_wait_for(fd, POLLIN, 0))
            return -EINTR;
        ssize_t got = read(fd, text + length, room - length);
        if (got == 0)
            break;
        if (got < 0 && errno != EAGAIN && errno != EINTR)
            return -errno;
        length += got > 0 ? (size_t)got : 0;
    }
    return (ssize_t)length;
}

/* An #include makes these functions call one another, to a depth of MAX_DEPTH at most. */
// NOLINTBEGIN(misc-no-recursion)
static int read_and_parse(struct hosts_reader *reader, int fd, unsigned depth, char *error,
                          size_t size)
{
    char *text = reader->texts + reader->bytes_read + reader->file_count;
    ssize_t length = read_up_to(fd, text, HOSTS_MAX_FILE + 1 - reader->bytes_read);
    if (length == -EINTR) {
        snprintf(error, size, "a signal came while waiting for its text");
        return -EINTR;
    }
    if (length < 0)
        return fail_with((int)-length, error, size);
    reader->bytes_read += (size_t)length;
    if (reader->bytes_read > HOSTS_MAX_FILE) {
        snprintf(error, size, "larger than the limit of %u MiB%s", HOSTS_MAX_FILE >> 20,
                 depth ? ", together with the files before it" : "");
        return -EFBIG;
    }
    if (strlen(text) == (size_t)length)
        return parse_text(reader, text, depth, error, size);
    snprintf(error, size, "has NUL bytes, as UTF-16 and binary files do; save it as UTF-8 text");
    return -EINVAL;
}

static bool was_read(const struct hosts_reader *reader, const struct stat *status)
{
    for (size_t i = 0; i < reader->file_count; i++)
        if (reader->files[i].device == status->st_dev && reader->files[i].inode == status->st_ino)
            return true;
    return false;
}

/* As in pdsh, a file is read only once, so files may include each other. */
static int read_file(struct hosts_reader *reader, const char *path, unsigned depth, char *error,
                     size_t size)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return fail_with(errno, error, size);
    if (was_read(reader, &status))
        return 0;
    if (depth > MAX_DEPTH || reader->file_count == MAX_FILES) {
        snprintf(error, size, "past the limit of %d files, nested %d deep", MAX_FILES, MAX_DEPTH);
        return -EINVAL;
    }
    reader->files[reader->file_count++] = (struct file_id){status.st_dev, status.st_ino};
    /* Without O_NONBLOCK, no signal could end the wait for the writer of a FIFO. */
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return fail_with(errno, error, size);
    int result = read_and_parse(reader, fd, depth, error, size);
    close(fd);
    return result;
}

/* As in pdsh, a name that begins with "/", "./" or "../" is used as it is. Any other is looked for
 * in the folder of the first file, even if it is another file that includes it. */
static bool find_included(const struct hosts_reader *reader, struct text_span name,
                          char path[PATH_MAX])
{
    const char *slash = strrchr(reader->path, '/');
    size_t dots = strspn(name.text, ".");
    bool is_as_it_is = dots <= 2 && name.text[dots] == '/';
    int folder = slash && !is_as_it_is ? (int)(slash + 1 - reader->path) : 0;
    return snprintf(path, PATH_MAX, "%.*s%.*s", folder, reader->path, (int)name.length, name.text) <
           PATH_MAX;
}

static int include(struct hosts_reader *reader, const struct hosts_parser *parser, unsigned depth,
                   char *error, size_t size)
{
    char path[PATH_MAX], safe_path[128], cause[HOSTS_ERROR_TEXT], fault[2 * HOSTS_ERROR_TEXT];
    bool has_path = reader->path && find_included(reader, parser->word, path);
    bool exists = has_path && access(path, F_OK) == 0;
    if (!exists && parser->may_be_comment)
        return 0;
    if (exists && parser->has_more_words) { /* some versions of pdsh skip such a line */
        hosts_parser_explain(parser, "must be the last word of its #include", error, size);
        return -EINVAL;
    }
    int result = has_path ? read_file(reader, path, depth + 1, cause, sizeof(cause)) : -EINVAL;
    if (result == 0)
        return 0;
    if (has_path)
        snprintf(fault, sizeof(fault), "is included from %s: %s%s",
                 text_safe(safe_path, sizeof(safe_path), path, SIZE_MAX), cause,
                 exists ? "" : "; if the line is a comment, put a blank after its #");
    hosts_parser_explain(parser, has_path ? fault : "cannot be included", error, size);
    return result;
}

static int parse_text(struct hosts_reader *reader, const char *text, unsigned depth, char *error,
                      size_t size)
{
    struct hosts_parser parser = {.list = &reader->list, .next = text, .line = 1};
    int result;
    while ((result = hosts_parser_run(&parser, error, size)) == HOSTS_INCLUDE)
        if ((result = include(reader, &parser, depth, error, size)) < 0)
            break;
    return result;
}

// NOLINTEND(misc-no-recursion)

/* One of path and text is NULL. */
static int make_list(const char *path, const char *text, struct hosts *hosts, char *error,
                     size_t size)
{
    *hosts = (struct hosts){.names = calloc(HOSTS_MAX, sizeof(char *))};
    struct hosts_reader *reader = calloc(1, sizeof(*reader));
    char *texts = path ? calloc(HOSTS_MAX_FILE + MAX_FILES + 2, 1) : NULL;
    int result;
    if (reader && hosts->names && (texts || !path)) {
        reader->list.hosts = hosts;
        reader->path = path;
        reader->texts = texts;
        result = path ? read_file(reader, path, 0, error, size)
                      : parse_text(reader, text, 0, error, size);
    } else {
        result = fail_with(ENOMEM, error, size);
    }
    free(texts);
    free(reader);
    if (result == 0 && !hosts->count) {
        snprintf(error, size, "no host is listed");
        result = -EINVAL;
    }
    if (result < 0)
        hosts_free(hosts);
    return result;
}

int hosts_parse(const char *text, struct hosts *hosts, char *error, size_t size)
{
    return make_list(NULL, text, hosts, error, size);
}

int hosts_read(const char *path, struct hosts *hosts, char *error, size_t size)
{
    char cause[HOSTS_ERROR_TEXT], safe_path[PATH_MAX];
    int result = make_list(path, NULL, hosts, cause, sizeof(cause));
    if (result < 0)
        snprintf(error, size, "hosts file %s: %s",
                 text_safe(safe_path, sizeof(safe_path), path, SIZE_MAX), cause);
    return result;
}

void hosts_free(struct hosts *hosts)
{
    for (size_t i = 0; i < hosts->count; i++)
        free(hosts->names[i]);
    free(hosts->names);
    *hosts = (struct hosts){0};
}
