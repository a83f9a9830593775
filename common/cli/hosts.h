/* A list of hosts, from a hosts file or a Slurm node list. docs/reference/hosts.md gives the
 * format. */
#pragma once

#include <stddef.h>

#define HOSTS_MAX 16384
#define HOSTS_MAX_NAME 253
#define HOSTS_MAX_FILE (16U << 20) /* bytes in a file and all that it includes */
#define HOSTS_ERROR_TEXT 512       /* room for any error, with a path of usual length */

/* The names are in the order of their first mention, with no repeats. Each is printable ASCII, and
 * has not been looked up. */
struct hosts {
    char **names;
    size_t count;
};

/* These return 0 and at least one host. On failure they return -errno, leave hosts empty, and write
 * one printable line to error, with the cause and the number of the line at fault. Only hosts_read
 * follows an #include. */
int hosts_read(const char *path, struct hosts *hosts, char *error, size_t size);
int hosts_parse(const char *text, struct hosts *hosts, char *error, size_t size);
void hosts_free(struct hosts *hosts);
