#include "rds/state/scan.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "rds/base/clock.h"
#include "rds/base/error.h"
#include "rds/base/util.h"
#include "rds/state/load.h"
#include "rds/state/totals.h"

#define ROOT_TIME_MAX (10 * SECOND)
#define FOLDER_TRIES_MAX 3

struct user {
    uid_t uid;
    uint64_t entries_left, bytes_left;
    bool warned;
};

struct state_scan {
    struct array *files, *warnings;
    struct array users;
    const char *root;
    uint64_t network;
};

static struct user *find_user(struct state_scan *scan, uid_t uid)
{
    struct user fresh = {uid, SCAN_USER_ENTRIES_MAX, SCAN_USER_BYTES_MAX, false}, *user;

    for (size_t i = 0; (user = array_at(&scan->users, i)); i++)
        if (user->uid == uid)
            return user;
    if (array_append(&scan->users, &fresh, 1) != 0)
        return NULL;
    return array_at(&scan->users, scan->users.count - 1);
}

static int warn(struct state_scan *scan, struct user *user, const char *cause)
{
    struct scan_warning warning;

    if (user->warned)
        return 0;
    user->warned = true;
    snprintf(warning.text, sizeof(warning.text), "some state of user %u in %s is left out: %s",
             user->uid, scan->root, cause);
    return array_append(scan->warnings, &warning, 1);
}

/* Only a lack of memory or descriptors in this process fails a scan. A bad file gives a warning
 * that names its owner. */
static int handle_error(struct state_scan *scan, struct user *user, int error)
{
    if (state_error_is_ours(error))
        return error;
    switch (-error) {
    case 0:
    case ENOENT:  /* folded meanwhile */
    case ENODATA: /* still being made */
    case EACCES:  /* the same, by another user */
        return 0;
    case EFBIG:
        return warn(scan, user, "it is past the limit of 64 MiB a file or 128 MiB a user");
    case EBUSY:
        return warn(scan, user, "a file changes faster than it can be read");
    case EPROTO:
        return warn(scan, user, "a file is damaged, or of another version");
    case EINVAL:
        return warn(scan, user, "an entry is not a regular file of that user");
    default:
        return warn(scan, user, strerror(-error));
    }
}

static int keep(struct state_scan *scan, struct contents *file)
{
    int error = array_append(scan->files, file, 1);

    if (error)
        contents_free(file);
    return error;
}

static int read_endpoint(struct state_scan *scan, struct user *user, int folder,
                         struct state_name name)
{
    struct contents file;
    int error = state_load(folder, name, user->uid, &user->bytes_left, &file);

    if (error)
        return handle_error(scan, user, error);
    bool incomplete = file.header.incomplete;
    error = keep(scan, &file);
    if (!error && incomplete)
        error =
            warn(scan, user, "an endpoint ran out of room to publish; is the file system full?");
    return error;
}

static int read_endpoints(struct state_scan *scan, struct user *user, int folder)
{
    DIR *listing = state_folder_list(folder);
    const struct dirent *entry;
    struct state_name name;
    int error = 0;

    if (!listing)
        return handle_error(scan, user, -errno);
    while (!error && user->entries_left && (entry = readdir(listing))) {
        user->entries_left--;
        if (state_name_parse(entry->d_name, &name) && name.network == scan->network &&
            name.id != STATE_TOTALS_ID)
            error = read_endpoint(scan, user, folder, name);
    }
    closedir(listing);
    return error;
}

static int read_totals(struct state_scan *scan, struct user *user, int folder,
                       struct contents *totals)
{
    struct state_name name = {.network = scan->network, .id = STATE_TOTALS_ID};

    return handle_error(scan, user, state_load(folder, name, user->uid, &user->bytes_left, totals));
}

/* Drops the files from first on whose ids are listed; NULL lists them all. */
static void drop_files(struct array *files, size_t first, const struct array *ids)
{
    struct contents *all = files->items;
    size_t kept = first;

    for (size_t i = first; i < files->count; i++) {
        if (!ids || array_sorted_has(ids, &all[i].header.owner.endpoint_id, id_order))
            contents_free(&all[i]);
        else
            all[kept++] = all[i];
    }
    files->count = kept;
}

/* See totals.h. A file that we read cannot have been folded earlier than in the last batch before
 * we began. Returns -EAGAIN if so many endpoints have been folded since that the totals may no
 * longer list it. */
static int try_folder(struct state_scan *scan, struct user *user, int folder)
{
    size_t first = scan->files->count;
    struct contents totals;
    int error = read_totals(scan, user, folder, &totals);
    uint64_t folded_before = totals.header.folded_count;

    contents_free(&totals);
    error = error ?: read_endpoints(scan, user, folder) ?: read_totals(scan, user, folder, &totals);
    if (error)
        return error;
    if (totals.header.folded_count > folded_before + TOTALS_IDS_KEPT - TOTALS_BATCH_MAX) {
        drop_files(scan->files, first, NULL);
        contents_free(&totals);
        return -EAGAIN;
    }
    array_sort(&totals.folded, id_order);
    drop_files(scan->files, first, &totals.folded);
    return totals.header.magic ? keep(scan, &totals) : 0;
}

static int read_folder(struct state_scan *scan, int folder, uid_t owner)
{
    struct user *user = find_user(scan, owner);
    int error = -EAGAIN;

    if (!user)
        return -ENOMEM;
    for (int tries = 0; error == -EAGAIN && tries < FOLDER_TRIES_MAX && user->entries_left; tries++)
        error = try_folder(scan, user, folder);
    if (error && error != -EAGAIN)
        return error;
    if (!user->entries_left)
        return warn(scan, user, "it is past the limit of 32768 files a user");
    return error ? warn(scan, user, "endpoints end faster than they can be read") : 0;
}

static int read_root_entry(struct state_scan *scan, int root, const char *entry)
{
    uid_t owner = 0;
    int folder = state_folder_open(root, entry, &owner);

    if (folder < 0)
        return state_error_is_ours(folder) ? folder : 0;
    int error = read_folder(scan, folder, owner);
    close(folder);
    return error;
}

static int warn_of_flood(struct state_scan *scan)
{
    struct scan_warning warning;

    snprintf(warning.text, sizeof(warning.text),
             "some state in %s is left out: it has more entries than can be read in 10 s",
             scan->root);
    return array_append(scan->warnings, &warning, 1);
}

static int read_root(struct state_scan *scan)
{
    uint64_t deadline = monotonic_now() + ROOT_TIME_MAX;
    DIR *listing = opendir(scan->root);
    const struct dirent *entry;
    int error = 0;

    if (!listing)
        return errno == ENOENT ? 0 : -errno;
    while (!error && (entry = readdir(listing))) {
        if (monotonic_now() > deadline) {
            error = warn_of_flood(scan);
            break;
        }
        error = read_root_entry(scan, dirfd(listing), entry->d_name);
    }
    closedir(listing);
    return error;
}

int state_scan(struct array *files, struct array *warnings)
{
    struct state_scan scan = {files, warnings, ARRAY_OF(struct user), NULL,
                              state_network_namespace()};
    const char *roots[STATE_ROOTS_MAX];
    unsigned count = state_distinct_roots(roots);
    int error = 0;

    for (unsigned i = 0; i < count && !error; i++) {
        scan.root = roots[i];
        error = read_root(&scan);
    }
    array_free(&scan.users);
    if (error)
        return explain(error, "cannot read the state directory %s: %s", scan.root,
                       strerror(-error));
    return 0;
}
