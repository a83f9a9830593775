#include "common/cli/hosts.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/cli/hosts_syntax.h"
#include "common/cli/text_file.h"

#define MAX_FILES 1024
#define MAX_DEPTH 8

struct hosts_reader {
    struct host_list list;
    const char *path; /* of the first file, or NULL if there is only text */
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

/* An #include makes these functions call one another, to a depth of MAX_DEPTH at most. */
// NOLINTBEGIN(misc-no-recursion)
static int read_and_parse(struct hosts_reader *reader, const char *path, unsigned depth,
                          char *error, size_t size)
{
    char *text;
    int result = text_file_read(path, HOSTS_MAX_FILE - reader->bytes_read, &text, error, size);
    if (result == -EFBIG && depth)
        snprintf(error, size, "larger than the limit of %u MiB, together with the files before it",
                 HOSTS_MAX_FILE >> 20);
    if (result < 0)
        return result;
    reader->bytes_read += strlen(text);
    result = parse_text(reader, text, depth, error, size);
    free(text);
    return result;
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
    return read_and_parse(reader, path, depth, error, size);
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
    int result;
    if (reader && hosts->names) {
        reader->list.hosts = hosts;
        reader->path = path;
        result = path ? read_file(reader, path, 0, error, size)
                      : parse_text(reader, text, 0, error, size);
    } else {
        result = fail_with(ENOMEM, error, size);
    }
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
