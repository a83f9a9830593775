/* Reads sysfs. Every path is a printf format, relative to /sys or, as in libibverbs, to the folder
 * that SYSFS_PATH names. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The names in a folder, in natural order, so that mlx5_2 comes before mlx5_10. */
struct sysfs_listing {
    struct dirent **entries;
    size_t count;
};

/* Gives the file's first line, made safe to print, or empty text if it cannot be read. */
const char *sysfs_line(char *text, size_t room, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Returns false, and leaves the value alone, unless the file begins with a decimal digit. */
bool sysfs_number(uint64_t *value, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool sysfs_exists(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A folder that is absent, or whose device is being removed, is empty. Returns 0 or -errno. The
 * listing is empty after an error. */
int sysfs_list(struct sysfs_listing *listing, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void sysfs_listing_free(struct sysfs_listing *listing);
