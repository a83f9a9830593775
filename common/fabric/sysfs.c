#include "common/fabric/sysfs.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"

#define FILE_BYTES 4096

__attribute__((format(printf, 2, 0))) static void make_path(char path[PATH_MAX], const char *format,
                                                            va_list arguments)
{
    int length = snprintf(path, PATH_MAX, "%.2048s/", secure_getenv("SYSFS_PATH") ?: "/sys");

    vsnprintf(path + length, PATH_MAX - (size_t)length, format, arguments);
}

static const char *read_line(const char *path, char *text, size_t room)
{
    char raw[FILE_BYTES + 1];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, raw, FILE_BYTES);

    if (fd >= 0)
        close(fd);
    raw[length < 0 ? 0 : length] = '\0';
    return text_safe(text, room, raw, strcspn(raw, "\n"));
}

const char *sysfs_line(char *text, size_t room, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    make_path(path, format, arguments);
    va_end(arguments);
    return read_line(path, text, room);
}

bool sysfs_number(uint64_t *value, const char *format, ...)
{
    char path[PATH_MAX], line[32];
    va_list arguments;

    va_start(arguments, format);
    make_path(path, format, arguments);
    va_end(arguments);
    if (!isdigit((unsigned char)*read_line(path, line, sizeof(line))))
        return false;
    *value = strtoull(line, NULL, 10);
    return true;
}

bool sysfs_exists(const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    make_path(path, format, arguments);
    va_end(arguments);
    return faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

int sysfs_list(struct sysfs_listing *listing, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    make_path(path, format, arguments);
    va_end(arguments);
    *listing = (struct sysfs_listing){0};
    int count = scandir(path, &listing->entries, is_visible, versionsort);
    if (count < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ENODEV ? 0 : -errno;
    listing->count = (size_t)count;
    return 0;
}

void sysfs_listing_free(struct sysfs_listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->entries[i]);
    free(listing->entries);
}
