#include "rds/state/totals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "rds/base/util.h"
#include "rds/state/load.h"

#define LOCK_NAME "lock"
#define DRAFT_NAME "draft"
#define ROUNDS_MAX 4
#define UNFINISHED_SECONDS_MAX 60

struct found_file {
    struct state_name name;
    time_t changed;
};

/* The contents of the lock file. The first release leaves them alone. */
struct postponement {
    uint64_t calls_left;
    struct state_name while_open;
};

struct folder_files {
    struct array ended, totals; /* struct found_file */
    struct postponement next;
};

static int network_order(const void *a, const void *b)
{
    return ORDER(((const struct found_file *)a)->name.network,
                 ((const struct found_file *)b)->name.network);
}

static int newest_first(const void *a, const void *b)
{
    return ORDER(((const struct found_file *)b)->changed, ((const struct found_file *)a)->changed);
}

static uint64_t last_use(const struct urds_pair_view *pair)
{
    return pair->attempt_ns > pair->connected_ns ? pair->attempt_ns : pair->connected_ns;
}

static int use_order(const void *a, const void *b)
{
    return ORDER(last_use(a), last_use(b));
}

static void remove_file(int folder, struct state_name name)
{
    char text[STATE_NAME_SIZE];

    unlinkat(folder, state_name_text(name, text), 0);
}

/* A file becomes readable by all only once it is locked and whole. */
static bool is_being_made(const struct stat *status)
{
    return !(status->st_mode & S_IROTH) && time(NULL) - status->st_mtime < UNFINISHED_SECONDS_MAX;
}

/* Ids are random, so the highest one picks an endpoint at random. */
static void count_open_file(struct postponement *next, struct state_name name)
{
    next->calls_left = min_u64(next->calls_left + 1, TOTALS_BATCH_MAX);
    if (name.id > next->while_open.id)
        next->while_open = name;
}

static void classify_file(int folder, struct state_name name, struct folder_files *listed)
{
    struct stat status;
    int fd = state_file_open(folder, name, geteuid(), &status);

    if (fd < 0)
        return;
    struct found_file found = {.name = name, .changed = status.st_mtime};
    if (name.id == STATE_TOTALS_ID)
        array_append(&listed->totals, &found, 1);
    else if (state_file_is_alive(fd))
        count_open_file(&listed->next, name);
    else if (!is_being_made(&status))
        array_append(&listed->ended, &found, 1);
    close(fd);
}

static void list_folder(int folder, struct folder_files *listed)
{
    DIR *listing = state_folder_list(folder);
    const struct dirent *entry;
    struct state_name name;

    if (!listing)
        return;
    while ((entry = readdir(listing)))
        if (state_name_parse(entry->d_name, &name))
            classify_file(folder, name, listed);
    closedir(listing);
}

static int append_cells(struct array *bytes, enum cell_kind kind, const void *records, size_t count)
{
    struct cell cell = {
        .kind = (uint8_t)kind, .copies = 1, .length = (uint16_t)cell_record_size(kind)};
    int error = 0;

    for (size_t i = 0; i < count && !error; i++)
        error = array_append(bytes, &cell, sizeof(cell))
                    ?: array_append(bytes, (const char *)records + i * cell.length, cell.length);
    return error;
}

static int encode(const struct contents *totals, struct array *bytes)
{
    struct state_header header = {.magic = STATE_MAGIC,
                                  .folded_count = totals->header.folded_count};
    int error = array_append(bytes, &header, sizeof(header))
                    ?: append_cells(bytes, CELL_COUNTERS, &totals->counters, 1)
                    ?: append_cells(bytes, CELL_PAIR, totals->pairs.items, totals->pairs.count)
                    ?: append_cells(bytes, CELL_HISTORY, totals->history.items, totals->history.count)
                    ?: append_cells(bytes, CELL_FOLDED, totals->folded.items, totals->folded.count);

    if (!error)
        ((struct state_header *)bytes->items)->used = (uint32_t)bytes->count;
    return error;
}

static bool replace_file(int folder, struct state_name name, const struct array *bytes)
{
    char text[STATE_NAME_SIZE];

    unlinkat(folder, DRAFT_NAME, 0);
    int fd = openat(folder, DRAFT_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    bool done = write(fd, bytes->items, bytes->count) == (ssize_t)bytes->count &&
                fchmod(fd, 0644) == 0 &&
                renameat(folder, DRAFT_NAME, folder, state_name_text(name, text)) == 0;
    close(fd);
    if (!done)
        unlinkat(folder, DRAFT_NAME, 0);
    return done;
}

static bool save(int folder, struct state_name name, struct contents *totals)
{
    struct array bytes = ARRAY_OF(char);

    contents_sort(totals);
    array_sort(&totals->pairs, use_order);
    array_keep_last(&totals->pairs, STATE_PAIRS_MAX);
    array_keep_last(&totals->history, TOTALS_HISTORY_KEPT);
    array_keep_last(&totals->folded, TOTALS_IDS_KEPT);
    bool saved = encode(totals, &bytes) == 0 && state_size_allowed(bytes.count) &&
                 replace_file(folder, name, &bytes);
    array_free(&bytes);
    return saved;
}

/* A file that is absent or damaged counts as empty. Returns false if we cannot tell. */
static bool load_own(int folder, struct state_name name, struct contents *contents)
{
    uint64_t allowance = STATE_FILE_MAX;
    int error = state_load(folder, name, geteuid(), &allowance, contents);

    return !error || error == -ENOENT || error == -ENODATA || error == -EPROTO || error == -EFBIG;
}

static bool fold_file(int folder, struct state_name name, struct contents *totals)
{
    struct contents file;
    bool taken = load_own(folder, name, &file) && contents_add(totals, &file) == 0 &&
                 array_append(&totals->folded, &name.id, 1) == 0;

    totals->header.folded_count++;
    contents_free(&file);
    return taken;
}

/* Removes the files that the totals hold already, and moves the others to the front. */
static size_t remove_folded(int folder, const struct contents *totals, struct found_file *files,
                            size_t count)
{
    struct array ids = ARRAY_OF(uint64_t);
    size_t left = 0;

    if (array_append(&ids, totals->folded.items, totals->folded.count) != 0)
        return 0;
    array_sort(&ids, id_order);
    for (size_t i = 0; i < count; i++) {
        if (array_sorted_has(&ids, &files[i].name.id, id_order))
            remove_file(folder, files[i].name);
        else
            files[left++] = files[i];
    }
    array_free(&ids);
    return left;
}

static bool fold_network(int folder, struct found_file *files, size_t count)
{
    struct state_name name = {.network = files[0].name.network, .id = STATE_TOTALS_ID};
    struct contents totals;
    bool good = load_own(folder, name, &totals);

    count = good ? min_u64(remove_folded(folder, &totals, files, count), TOTALS_BATCH_MAX) : 0;
    for (size_t i = 0; i < count && good; i++)
        good = fold_file(folder, files[i].name, &totals);
    good = good && count && save(folder, name, &totals);
    for (size_t i = 0; i < count && good; i++)
        remove_file(folder, files[i].name);
    contents_free(&totals);
    return good;
}

/* We are not told when a namespace is deleted, so remove the totals that have been unchanged for
 * longest. */
static void remove_oldest_totals(int folder, struct array *totals)
{
    const struct found_file *file;

    array_sort(totals, newest_first);
    for (size_t i = TOTALS_FILES_KEPT; (file = array_at(totals, i)); i++)
        remove_file(folder, file->name);
}

static bool fold_round(int folder, struct postponement *next)
{
    struct folder_files listed = {
        .ended = ARRAY_OF(struct found_file), .totals = ARRAY_OF(struct found_file), .next = {0}};
    bool progress = false;

    list_folder(folder, &listed);
    remove_oldest_totals(folder, &listed.totals);
    array_sort(&listed.ended, network_order);
    struct found_file *files = listed.ended.items;
    for (size_t first = 0, end; first < listed.ended.count; first = end) {
        end = first + 1;
        while (end < listed.ended.count && network_order(&files[first], &files[end]) == 0)
            end++;
        progress |= fold_network(folder, &files[first], end - first);
    }
    array_free(&listed.ended);
    array_free(&listed.totals);
    *next = listed.next;
    return progress;
}

static bool is_open(int folder, struct state_name name)
{
    struct stat status;
    int fd = state_file_open(folder, name, geteuid(), &status);

    if (fd < 0)
        return false;
    bool alive = state_file_is_alive(fd);
    close(fd);
    return alive;
}

static bool record_postponement(int lock, const struct postponement *next)
{
    return state_size_allowed(sizeof(*next)) &&
           pwrite(lock, next, sizeof(*next), 0) == (ssize_t)sizeof(*next);
}

static bool postpone(int folder, int lock)
{
    struct postponement next;

    if (pread(lock, &next, sizeof(next), 0) != (ssize_t)sizeof(next) || !next.calls_left ||
        next.calls_left > TOTALS_BATCH_MAX || !is_open(folder, next.while_open))
        return false;
    next.calls_left--;
    return record_postponement(lock, &next);
}

static void fold(int folder, int lock)
{
    struct postponement next;

    /* The later rounds do the work of processes that found the lock taken. */
    for (int round = 0; round < ROUNDS_MAX && fold_round(folder, &next); round++)
        continue;
    record_postponement(lock, &next);
}

void totals_fold(int own_folder)
{
    /* No other user can open this file, so none can hold its lock. */
    int lock = openat(own_folder, LOCK_NAME, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

    if (lock < 0)
        return;
    if (flock(lock, LOCK_EX | LOCK_NB) == 0) {
        if (!postpone(own_folder, lock))
            fold(own_folder, lock);
        flock(lock, LOCK_UN); /* a fork in another thread may have copied the descriptor */
    }
    close(lock);
}
