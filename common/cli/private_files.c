#include "common/cli/private_files.h"

#include <err.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool private_file_find(const char *name, char path[PATH_MAX])
{
    char program[PATH_MAX];
    const char *prefix = realpath("/proc/self/exe", program) ? dirname(dirname(program)) : "";
    return snprintf(path, PATH_MAX, "%s/lib/urds/%s", prefix, name) < PATH_MAX &&
           access(path, R_OK) == 0;
}

bool private_file_preload(const char *path)
{
    const char *others = getenv("LD_PRELOAD") ?: "";
    char *list;
    if (strpbrk(path, " :")) {
        warnx("cannot preload %s, since the loader takes a space or a colon to end a path; install "
              "urds in a folder with neither",
              path);
        return false;
    }
    if (asprintf(&list, "%s%s%s", path, others[0] ? ":" : "", others) < 0)
        list = NULL;
    bool is_set = list && setenv("LD_PRELOAD", list, 1) == 0;
    if (!is_set)
        warn("cannot set LD_PRELOAD");
    free(list);
    return is_set;
}
