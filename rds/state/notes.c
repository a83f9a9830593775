/* Notes: small files that programs keep in their state folders, beside those of their endpoints. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <urds_inspect.h>

#include "rds/base/clock.h"
#include "rds/base/error.h"
#include "rds/state/folder.h"
#include "rds/state/load.h"

#define NAME_MAX_LENGTH 32
#define FILE_NAME_SIZE 80
#define SEARCH_TIME (10 * SECOND)

struct note_search {
    char file[FILE_NAME_SIZE];
    urds_note_visitor *visit;
    void *context;
};

/* No such name parses as a state_name, so the readers of endpoints pass over it. */
static int name_file(const char *name, char file[FILE_NAME_SIZE])
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-");

    if (!length || length > NAME_MAX_LENGTH || name[length])
        return explain(-EINVAL, "a note's name has 1 to %d small letters, digits and hyphens",
                       NAME_MAX_LENGTH);
    snprintf(file, FILE_NAME_SIZE, "%016" PRIx64 ".%s", state_network_namespace(), name);
    return 0;
}

static int replace(int folder, const char *file, const void *data, size_t length)
{
    char draft[FILE_NAME_SIZE + 24];

    snprintf(draft, sizeof(draft), "%s.%d", file, getpid());
    int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    errno = ENOSPC; /* a short write sets none */
    bool done = write(fd, data, length) == (ssize_t)length && fchmod(fd, 0644) == 0 &&
                renameat(folder, draft, folder, file) == 0;
    int result = done ? 0 : -errno;
    close(fd);
    if (!done)
        unlinkat(folder, draft, 0);
    return result;
}

static int store(const char *file, const void *data, size_t length)
{
    int folder = state_size_allowed(length) ? state_folder_own() : -EFBIG;
    int result = 0;

    if (folder < 0)
        return folder;
    if (length)
        result = replace(folder, file, data, length);
    else if (unlinkat(folder, file, 0) != 0 && errno != ENOENT)
        result = -errno;
    close(folder);
    return result;
}

int urds_note_write(const char *name, const void *data, size_t length)
{
    char file[FILE_NAME_SIZE];

    if (!name || (length && !data))
        return refuse_null(__func__, "a name and data");
    if (length > URDS_NOTE_MAX)
        return explain(-EMSGSIZE, "a note has at most %u bytes, not %zu", URDS_NOTE_MAX, length);
    int result = name_file(name, file);
    if (result)
        return result;
    result = store(file, data, length);
    return result ? explain(result,
                            "cannot write the note %s: %s; check RDS_STATE_DIR, or else /run/urds "
                            "and /dev/shm",
                            name, strerror(-result))
                  : 0;
}

static int visit_file(const struct note_search *search, int fd, uid_t owner)
{
    struct stat status;

    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != owner ||
        status.st_size > URDS_NOTE_MAX)
        return 0;
    char *data = calloc((size_t)status.st_size + 1, 1);
    if (!data)
        return -ENOMEM;
    ssize_t length = read(fd, data, (size_t)status.st_size);
    if (length > 0)
        search->visit(data, (size_t)length, owner, search->context);
    free(data);
    return 0;
}

/* What another user has made unreadable is passed over, but a lack of descriptors is ours. */
static int if_ours(int error)
{
    return state_error_is_ours(error) ? error : 0;
}

static int visit_folder(const struct note_search *search, int root, const char *entry)
{
    uid_t owner = 0;
    int folder = state_folder_open(root, entry, &owner);

    if (folder < 0)
        return if_ours(folder);
    int fd =
        openat(folder, search->file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    int result = fd < 0 ? if_ours(-errno) : visit_file(search, fd, owner);
    if (fd >= 0)
        close(fd);
    close(folder);
    return result;
}

static int visit_root(const struct note_search *search, const char *root)
{
    uint64_t deadline = monotonic_now() + SEARCH_TIME;
    DIR *listing = opendir(root);
    const struct dirent *entry;
    int result = 0;

    if (!listing)
        return errno == ENOENT ? 0 : -errno;
    while (!result && (entry = readdir(listing)))
        result = monotonic_now() > deadline ? -ETIMEDOUT
                                            : visit_folder(search, dirfd(listing), entry->d_name);
    closedir(listing);
    return result;
}

int urds_note_visit(const char *name, urds_note_visitor *visit, void *context)
{
    struct note_search search = {.visit = visit, .context = context};
    const char *roots[STATE_ROOTS_MAX];
    unsigned count = state_distinct_roots(roots);

    if (!name || !visit)
        return refuse_null(__func__, "a name and a visitor");
    int result = name_file(name, search.file);
    for (unsigned i = 0; i < count && !result; i++)
        if ((result = visit_root(&search, roots[i])))
            explain(result, "cannot read the state directory %s: %s", roots[i], strerror(-result));
    return result;
}
