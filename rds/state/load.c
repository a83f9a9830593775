#include "rds/state/load.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rds/base/util.h"

#define WINDOW_MAX (132U << 10) /* holds the largest cell that a header can describe */
#define REREAD_BYTES_MAX (16U << 20)
#define REREAD_BYTES_MIN 4096U

/* Three reads of the same bytes, in this order: for the sequences, for the records, and for the
 * sequences again. One read is not enough, since the kernel may copy its bytes in any order. */
struct window {
    char *before, *data, *after;
    uint32_t length;
};

union record {
    struct state_counters counters;
    struct state_messages messages;
    struct urds_link_info link;
    struct urds_pair_view pair;
    struct urds_history_view history;
    uint64_t id;
};

static bool find_write_lock(int fd, off_t byte, struct flock *lock)
{
    /* Asking about a read lock finds only write locks, which no other user can take. */
    *lock = (struct flock){.l_type = F_RDLCK, .l_start = byte, .l_len = 1};
    return fcntl(fd, F_OFD_GETLK, lock) != 0 || lock->l_type != F_UNLCK;
}

bool state_file_is_alive(int fd)
{
    struct flock lock;

    return find_write_lock(fd, STATE_LOCK_ALIVE, &lock);
}

bool state_error_is_ours(int error)
{
    return error == -ENOMEM || error == -EMFILE || error == -ENFILE;
}

/* The fence orders this read before the next, and pairs with the fences of the publisher. */
static int read_exactly(int fd, void *to, size_t length, uint32_t offset)
{
    ssize_t got = pread(fd, to, length, offset);

    atomic_thread_fence(memory_order_acquire);
    if (got < 0)
        return -errno;
    return (size_t)got == length ? 0 : -EPROTO;
}

static int read_window(int fd, struct window *window, uint32_t offset, uint32_t length)
{
    window->length = length;
    return read_exactly(fd, window->before, length, offset)
               ?: read_exactly(fd, window->data, length, offset)
               ?: read_exactly(fd, window->after, length, offset);
}

static void clean_text(char *text, size_t size)
{
    text[size - 1] = '\0';
    for (; *text; text++)
        if (*text < ' ' || *text > '~')
            *text = '?';
}

static void clean_owner(struct urds_owner *owner, uid_t uid)
{
    owner->uid = uid;
    clean_text(owner->command, sizeof(owner->command));
}

static int take_link(struct contents *contents, struct urds_link_info *link)
{
    if (link->size == 0)
        return 0;
    link->size = sizeof(*link);
    clean_text(link->path.device, sizeof(link->path.device));
    return array_append(&contents->links, link, 1);
}

static int take_history(struct contents *contents, struct urds_history_view *entry)
{
    if (entry->event.size == 0)
        return 0;
    entry->event.size = sizeof(entry->event);
    if (contents->header.owner.endpoint_id != STATE_TOTALS_ID)
        entry->owner = contents->header.owner;
    clean_owner(&entry->owner, contents->header.owner.uid);
    clean_text(entry->event.path.device, sizeof(entry->event.path.device));
    clean_text(entry->event.detail, sizeof(entry->event.detail));
    return array_append(&contents->history, entry, 1);
}

static int take_record(struct contents *contents, enum cell_kind kind, const char *bytes)
{
    union record record;

    memset(&record.link, 0, sizeof(record.link)); /* the file holds only the start of it */
    memcpy(&record, bytes, cell_record_size(kind));
    switch (kind) {
    case CELL_COUNTERS:
        contents->counters = record.counters;
        return 0;
    case CELL_MESSAGES:
        if (record.messages.count > PUBLISHED_MESSAGES_MAX)
            return -EPROTO;
        return array_append(&contents->messages, record.messages.list, record.messages.count);
    case CELL_LINK:
        return take_link(contents, &record.link);
    case CELL_PAIR:
        return array_append(&contents->pairs, &record.pair, 1);
    case CELL_HISTORY:
        return take_history(contents, &record.history);
    default:
        return array_append(&contents->folded, &record.id, 1);
    }
}

static bool cell_is_valid(const struct cell *cell)
{
    if (cell->kind == 0 || cell->copies < 1 || cell->copies > 2 || cell->length % 8 != 0)
        return false;
    return cell->kind >= CELL_KINDS || cell->length >= cell_record_size(cell->kind);
}

/* Whether the copy that was current at the first read stayed untouched until the last. */
static bool cell_was_stable(const struct cell *before, const struct cell *after)
{
    return after->sequence - (before->sequence & ~1ULL) <= 2U * (before->copies - 1U);
}

/* Takes cells until one is cut off by the window's end, or changed too fast and must be read
 * again; *pending is then its size. Returns the bytes taken. */
static int take_cells(struct contents *contents, const struct window *window, uint32_t *pending)
{
    uint32_t at = 0;

    *pending = 0;
    while (window->length - at >= sizeof(struct cell)) {
        const struct cell *cell = (const struct cell *)(window->before + at);

        if (!cell_is_valid(cell))
            return -EPROTO;
        if (cell_size(cell) > window->length - at)
            break;
        bool whole = cell_was_stable(cell, (const struct cell *)(window->after + at));
        /* A cell with one copy is a history entry that is being overwritten, so it is not worth
         * another read. */
        if (!whole && cell->copies == 2) {
            *pending = cell_size(cell);
            break;
        }
        if (whole && cell->kind < CELL_KINDS) {
            int error = take_record(contents, cell->kind,
                                    window->data + at + cell_copy_offset(cell, cell->sequence));
            if (error)
                return error;
        }
        at += cell_size(cell);
    }
    return (int)at;
}

static int walk_cells(int fd, struct contents *contents, struct window *window, uint64_t *allowance)
{
    uint32_t offset = sizeof(struct state_header), end = contents->header.used;
    uint32_t pending = 0, reread = 0;

    while (offset < end) {
        uint32_t length = min_u32(pending ?: WINDOW_MAX, end - offset);
        int taken =
            read_window(fd, window, offset, length) ?: take_cells(contents, window, &pending);

        if (taken < 0)
            return taken;
        if (taken == 0 && !pending)
            return -EPROTO;
        offset += (uint32_t)taken;
        if (pending) {
            uint32_t wasted = max_u32(length - (uint32_t)taken, REREAD_BYTES_MIN);

            reread += wasted;
            if (reread > REREAD_BYTES_MAX + end || wasted > *allowance)
                return -EBUSY;
            *allowance -= wasted;
        }
    }
    return 0;
}

static int read_cells(int fd, struct contents *contents, uint64_t *allowance)
{
    size_t room = align8(min_u32(contents->header.used, WINDOW_MAX));
    char *bytes = malloc(3 * room);

    if (!bytes)
        return -ENOMEM;
    struct window window = {.before = bytes, .data = bytes + room, .after = bytes + 2 * room};
    int error = walk_cells(fd, contents, &window, allowance);
    free(bytes);
    return error;
}

/* The magic is stored last, so the rest is whole in any read after one that saw it. The length
 * grows, so it is taken from two reads that agree. */
static int read_header(int fd, uint64_t id, struct state_header *header)
{
    if (read_exactly(fd, header, sizeof(*header), 0) != 0 || header->magic == 0)
        return -ENODATA;
    for (int tries = 0; tries < 100; tries++) {
        uint32_t used = header->used;

        if (read_exactly(fd, header, sizeof(*header), 0) != 0 || header->used == used)
            break;
    }
    if (header->magic != STATE_MAGIC || header->owner.endpoint_id != id ||
        header->used < sizeof(*header))
        return -EPROTO;
    return header->used > STATE_FILE_MAX ? -EFBIG : 0;
}

/* A process loses its pid lock when it closes any descriptor of the file, as it does when it takes
 * a snapshot. We then use the recorded pid, if the owner is in our pid namespace. */
static uint32_t pid_as_seen_here(int fd, const struct state_header *header)
{
    struct flock lock;

    if (find_write_lock(fd, STATE_LOCK_PID, &lock) && lock.l_pid > 0)
        return (uint32_t)lock.l_pid;
    return header->pid_namespace == state_pid_namespace() ? header->owner.pid : 0;
}

static int note_kill(struct contents *contents)
{
    struct urds_history_view entry = {
        .owner = contents->header.owner,
        .kind = URDS_HISTORY_KILLED,
        .event = {.size = sizeof(entry.event),
                  .time_ns = contents->counters.updated_ns,
                  .local = contents->header.endpoint.local},
    };
    const struct urds_link_info *link;
    const struct urds_history_view *earlier;

    for (size_t i = 0; (link = array_at(&contents->links, i)); i++)
        entry.open_links += link->state != URDS_LINK_CLOSED;
    for (size_t i = 0; (earlier = array_at(&contents->history, i)); i++)
        if (earlier->event.time_ns > entry.event.time_ns)
            entry.event.time_ns = earlier->event.time_ns;
    return array_append(&contents->history, &entry, 1);
}

static void drop_routine_history(struct array *history)
{
    struct urds_history_view *entries = history->items;
    size_t kept = 0;

    for (size_t i = 0; i < history->count; i++)
        if (entries[i].kind != URDS_HISTORY_ROUTINE)
            entries[kept++] = entries[i];
    history->count = kept;
}

static int load_open_file(int fd, uint64_t id, uid_t owner, uint64_t *allowance,
                          struct contents *contents)
{
    struct state_header *header = &contents->header;
    /* Test the lock first. Once it is gone, whatever we read is final. */
    bool locked = state_file_is_alive(fd);
    int error = read_header(fd, id, header);

    if (error)
        return error;
    if (header->used > *allowance)
        return -EFBIG;
    *allowance -= header->used;
    clean_owner(&header->owner, owner);
    header->owner.pid = pid_as_seen_here(fd, header);
    contents->alive = locked && !header->closed && id != STATE_TOTALS_ID;
    error = read_cells(fd, contents, allowance);
    if (error || contents->alive || id == STATE_TOTALS_ID)
        return error;
    drop_routine_history(&contents->history);
    return header->closed ? 0 : note_kill(contents);
}

int state_load(int folder, struct state_name name, uid_t owner, uint64_t *allowance,
               struct contents *contents)
{
    struct stat status;
    int fd = state_file_open(folder, name, owner, &status);

    contents_init(contents);
    if (fd < 0)
        return fd;
    int error = load_open_file(fd, name.id, owner, allowance, contents);
    close(fd);
    if (error) {
        contents_free(contents);
        contents_init(contents);
        return error;
    }
    contents->inode = status.st_ino;
    return 0;
}
