#include "info/namespaces.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "info/view/fields.h"
#include "info/views.h"

#define OWN_NAMESPACE "/proc/self/ns/net"

struct namespace_process {
    uint64_t inode;
    const char *path; /* to the namespace, by way of one of its processes */
};

static int compare_members(const void *a, const void *b)
{
    return number_order(((const struct namespace_process *)a)->inode,
                        ((const struct namespace_process *)b)->inode);
}

/* Returns -ESRCH if the process has ended or moved since it was listed. */
static int enter(const struct namespace_process *member)
{
    struct stat about;
    int fd = open(member->path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return errno == ENOENT ? -ESRCH : -errno;

    int result = fstat(fd, &about) || about.st_ino != member->inode ? -ESRCH : 0;

    if (!result && setns(fd, CLONE_NEWNET))
        result = -errno;
    close(fd);
    return result;
}

static int show(const struct info_options *options, uint64_t inode, bool is_home)
{
    if (options->json) {
        struct jsonl json = {.to_stdout = true};
        struct json_object *row = jsonl_line("namespace");

        jsonl_add_uint(row, "inode", inode);
        jsonl_add_bool(row, "home", is_home);
        jsonl_write(&json, row);
    } else {
        printf("\n##################################################\n"
               "#\n# Network namespace %" PRIu64 "%s\n#\n",
               inode, is_home ? " (home namespace)" : "");
    }
    return views_show(options);
}

static int show_others(const struct info_options *options, const struct namespace_process *members,
                       size_t count)
{
    int status = EXIT_SUCCESS;
    uint64_t done = 0;

    for (size_t i = 0; i < count; i++) {
        int result = members[i].inode == done ? -ESRCH : enter(&members[i]);

        if (result == -ESRCH)
            continue;
        done = members[i].inode;
        if (result)
            warnx("cannot enter network namespace %" PRIu64 ": %s", done, strerror(-result));
        if (result || show(options, done, false))
            status = EXIT_FAILURE;
    }
    return status;
}

/* Lists the processes in other namespaces. Returns how many, or -1 if we may not inspect one. */
static ssize_t list_members(const glob_t *processes, uint64_t home,
                            struct namespace_process *members)
{
    size_t count = 0;

    for (size_t i = 0; i < processes->gl_pathc; i++) {
        struct stat about;
        bool found = !stat(processes->gl_pathv[i], &about);

        if (!found && errno != ENOENT && errno != ESRCH)
            return -1;
        if (found && about.st_ino != home)
            members[count++] = (struct namespace_process){about.st_ino, processes->gl_pathv[i]};
    }
    qsort(members, count, sizeof(*members), compare_members);
    return (ssize_t)count;
}

static int show_all(const struct info_options *options, const glob_t *processes,
                    struct namespace_process *members)
{
    struct stat home;
    ssize_t count;

    /* Entering its own namespace proves the right to enter any. */
    if (stat(OWN_NAMESPACE, &home) ||
        enter(&(struct namespace_process){home.st_ino, OWN_NAMESPACE}) ||
        (count = list_members(processes, home.st_ino, members)) < 0) {
        fputs("Insufficient privilege to access other namespaces\n", stderr);
        warnx("-N needs CAP_SYS_ADMIN and CAP_SYS_PTRACE; run it as root");
        return EXIT_FAILURE;
    }

    int status = show(options, home.st_ino, true);

    return show_others(options, members, (size_t)count) ?: status;
}

int namespaces_show(const struct info_options *options)
{
    glob_t processes = {0};
    int status = EXIT_FAILURE;
    bool listed = !glob("/proc/[0-9]*/ns/net", GLOB_NOSORT, NULL, &processes);
    struct namespace_process *members =
        listed ? calloc(processes.gl_pathc, sizeof(*members)) : NULL;

    if (members)
        status = show_all(options, &processes, members);
    else
        warnx("cannot list the processes in /proc; check that it is mounted");
    free(members);
    globfree(&processes);
    return status;
}
