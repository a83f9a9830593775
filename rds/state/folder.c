#include "rds/state/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "rds/base/clock.h"
#include "rds/base/util.h"

#define FOLDER_PREFIX "urds-"
#define FOLDER_MODE 0755
#define SEARCH_TIME (500 * MILLISECOND)
#define NETNS_COOKIE 71 /* SO_NETNS_COOKIE, which headers before Linux 5.14 lack */

const char *state_name_text(struct state_name name, char text[STATE_NAME_SIZE])
{
    snprintf(text, STATE_NAME_SIZE, "%016" PRIx64 "-%016" PRIx64, name.network, name.id);
    return text;
}

bool state_name_parse(const char *text, struct state_name *name)
{
    char canonical[STATE_NAME_SIZE];

    if (strlen(text) != STATE_NAME_SIZE - 1)
        return false;
    name->network = strtoull(text, NULL, 16);
    name->id = strtoull(text + STATE_NAME_SIZE / 2, NULL, 16);
    return strcmp(text, state_name_text(*name, canonical)) == 0;
}

unsigned state_roots(const char *roots[STATE_ROOTS_MAX])
{
    roots[0] = secure_getenv("RDS_STATE_DIR");
    if (roots[0] && roots[0][0])
        return 1;
    roots[0] = "/run/urds";
    roots[1] = "/dev/shm";
    return 2;
}

/* Some systems make one root a link to, or a mount of, the other. */
static bool same_directory(const char *a, const char *b)
{
    struct stat x, y;

    return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

unsigned state_distinct_roots(const char *roots[STATE_ROOTS_MAX])
{
    unsigned count = state_roots(roots);

    return count == 2 && same_directory(roots[0], roots[1]) ? 1 : count;
}

int state_folder_open(int root, const char *entry, uid_t *owner)
{
    struct stat status;

    if (strncmp(entry, FOLDER_PREFIX, strlen(FOLDER_PREFIX)) != 0)
        return -EINVAL;
    int folder = openat(root, entry, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return -errno;
    if (fstat(folder, &status) != 0 || (status.st_mode & (S_IWGRP | S_IWOTH))) {
        close(folder);
        return -EINVAL;
    }
    *owner = status.st_uid;
    return folder;
}

DIR *state_folder_list(int folder)
{
    int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);

    if (fd >= 0 && !listing)
        close(fd);
    return listing;
}

static int open_if_ours(int root, const char *entry)
{
    uid_t owner = 0;
    int folder = state_folder_open(root, entry, &owner);

    if (folder < 0)
        return folder;
    /* The mode is set again because a umask must not hide this user from rds-info. */
    if (owner == geteuid() && fchmod(folder, FOLDER_MODE) == 0)
        return folder;
    close(folder);
    return -EPERM;
}

static int find_spare(int root, const char *usual)
{
    uint64_t deadline = monotonic_now() + SEARCH_TIME;
    DIR *listing = state_folder_list(root);
    const struct dirent *entry;
    int folder = -ENOENT;

    if (!listing)
        return folder;
    while (folder < 0 && monotonic_now() < deadline && (entry = readdir(listing)))
        if (strncmp(entry->d_name, usual, strlen(usual)) == 0)
            folder = open_if_ours(root, entry->d_name);
    closedir(listing);
    return folder;
}

static int make_spare(int root, const char *root_path, const char *usual)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s.XXXXXX", root_path, usual);
    return mkdtemp(path) ? open_if_ours(root, strrchr(path, '/') + 1) : -errno;
}

/* If another user has taken our usual name, we use a spare one that cannot be guessed. */
static int own_folder_in(const char *root_path)
{
    int root = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    char usual[32];

    if (root < 0)
        return -errno;
    snprintf(usual, sizeof(usual), FOLDER_PREFIX "%u", geteuid());
    mkdirat(root, usual, FOLDER_MODE);
    int folder = open_if_ours(root, usual);
    if (folder < 0)
        folder = find_spare(root, usual);
    if (folder < 0)
        folder = make_spare(root, root_path, usual);
    close(root);
    return folder;
}

int state_folder_own(void)
{
    const char *roots[STATE_ROOTS_MAX];
    unsigned count = state_roots(roots);
    int folder = -ENOENT;

    if (count == 1)
        mkdir(roots[0], FOLDER_MODE);
    for (unsigned i = 0; i < count && folder < 0; i++)
        folder = own_folder_in(roots[i]);
    return folder;
}

int state_file_open(int folder, struct state_name name, uid_t owner, struct stat *status)
{
    char text[STATE_NAME_SIZE];
    /* O_NONBLOCK: neither a FIFO nor a lease on a regular file may make us wait. */
    int fd = openat(folder, state_name_text(name, text),
                    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

    if (fd < 0)
        return errno == ELOOP ? -EINVAL : -errno;
    if (fstat(fd, status) == 0 && S_ISREG(status->st_mode) && status->st_uid == owner)
        return fd;
    close(fd);
    return -EINVAL;
}

bool state_size_allowed(uint64_t size)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

static uint64_t inode_of(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? status.st_ino : 0;
}

/* The cookie is never reused. The inode is, so on older kernels a new namespace can inherit the
 * totals of one that is gone. */
uint64_t state_network_namespace(void)
{
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    uint64_t cookie = 0;
    socklen_t length = sizeof(cookie);

    if (fd >= 0) {
        getsockopt(fd, SOL_SOCKET, NETNS_COOKIE, &cookie, &length);
        close(fd);
    }
    return cookie ? cookie : inode_of("/proc/thread-self/ns/net");
}

uint64_t state_pid_namespace(void)
{
    return inode_of("/proc/self/ns/pid");
}
