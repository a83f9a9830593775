/* A list of hosts, from a hosts file or a Slurm node list. docs/reference/hosts.md gives the
 * format. */
#pragma once

#include <stddef.h>

#define HOSTS_MAX 16384
#define HOSTS_MAX_NAME 253
#define HOSTS_MAX_FILE (16U << 20)
#define HOSTS_ERROR_TEXT 512 /* room for any error, with a path of usual length */

/* In the order of first mention, and with no repeats. A name is printable ASCII, and has not been
 * looked up. */
struct hosts {
    char **names;
    size_t count;
};

/* These return 0 and at least one host. A failure is -errno, leaves hosts empty, and puts in error
 * one printable line with the cause, the line's number and, from hosts_read, the path. */
int hosts_read(const char *path, struct hosts *hosts, char *error, size_t size);
int hosts_parse(const char *text, struct hosts *hosts, char *error, size_t size);
void hosts_free(struct hosts *hosts);
