#include "rds/state/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include "rds/base/clock.h"
#include "rds/base/util.h"
#include "rds/state/folder.h"
#include "rds/state/totals.h"

#define GROWTH_STEP 8192U

static int set_lock(int fd, int command, short type, off_t byte)
{
    struct flock lock = {.l_type = type, .l_start = byte, .l_len = 1};

    return fcntl(fd, command, &lock);
}

/* Allocate the file's blocks before touching them, because a store to a hole in a full tmpfs raises
 * SIGBUS. */
static bool allocate(struct store *store, uint32_t size)
{
    if (size <= store->allocated)
        return true;
    uint32_t wanted = (size + GROWTH_STEP - 1) / GROWTH_STEP * GROWTH_STEP;
    if (size > store->mapped || !state_size_allowed(wanted) ||
        posix_fallocate(store->fd, store->allocated, wanted - store->allocated) != 0)
        return false;
    store->allocated = min_u32(wanted, store->mapped);
    return true;
}

static void write_header(struct state_header *header, const struct published_endpoint *endpoint,
                         uint64_t id)
{
    header->used = sizeof(*header);
    header->pid_namespace = state_pid_namespace();
    header->opened_ns = clock_read(CLOCK_REALTIME);
    header->owner = (struct urds_owner){.endpoint_id = id, .pid = (uint32_t)getpid()};
    snprintf(header->owner.command, sizeof(header->owner.command), "%s",
             program_invocation_short_name);
    header->endpoint = *endpoint;
    /* Release: a reader that sees the magic sees the rest in its next read. */
    __atomic_store_n(&header->magic, STATE_MAGIC, __ATOMIC_RELEASE);
}

static bool lock_and_map(struct store *store)
{
    if (set_lock(store->fd, F_OFD_SETLK, F_WRLCK, STATE_LOCK_ALIVE) != 0 ||
        !allocate(store, sizeof(struct state_header)))
        return false;
    set_lock(store->fd, F_SETLK, F_WRLCK, STATE_LOCK_PID);
    void *mapping = mmap(NULL, store->mapped, PROT_READ | PROT_WRITE, MAP_SHARED, store->fd, 0);
    if (mapping == MAP_FAILED)
        return false;
    /* A child's copy of the mapping would hold the lock, and so keep a dead owner alive. */
    madvise(mapping, store->mapped, MADV_DONTFORK);
    store->header = mapping;
    return true;
}

/* The file is private until it is locked, so that no other user can lock it first. */
static bool create(struct store *store, const struct published_endpoint *endpoint)
{
    struct state_name name = {.network = state_network_namespace()};
    char text[STATE_NAME_SIZE];

    /* Early in boot there may be no entropy. The id only has to be unique. */
    if (getrandom(&name.id, sizeof(name.id), GRND_NONBLOCK) != sizeof(name.id))
        name.id = clock_read(CLOCK_REALTIME) ^ (uint64_t)getpid() << 40;
    state_name_text(name, text);
    store->fd = openat(store->folder, text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (store->fd < 0)
        return false;
    if (!lock_and_map(store)) {
        unlinkat(store->folder, text, 0);
        close(store->fd);
        return false;
    }
    write_header(store->header, endpoint, name.id);
    fchmod(store->fd, 0644);
    return true;
}

bool store_open(struct store *store, const struct published_endpoint *endpoint, uint64_t size_max)
{
    *store = (struct store){.folder = state_folder_own(),
                            .mapped = (uint32_t)min_u64(size_max, STATE_FILE_MAX)};
    if (store->folder < 0)
        return false;
    /* Fold here as well as on closing. Otherwise a program that is always killed would leave more
     * and more files. */
    totals_fold(store->folder);
    if (create(store, endpoint))
        return true;
    close(store->folder);
    return false;
}

void store_close(struct store *store)
{
    /* Release: whoever sees the file closed sees its last figures. */
    __atomic_store_n(&store->header->closed, 1, __ATOMIC_RELEASE);
    munmap(store->header, store->mapped);
    set_lock(store->fd, F_OFD_SETLK, F_UNLCK, STATE_LOCK_ALIVE);
    close(store->fd);
    totals_fold(store->folder);
    close(store->folder);
}

void store_disown(struct store *store)
{
    close(store->fd);
    close(store->folder);
    *store = (struct store){.folder = -1, .fd = -1};
}

uint32_t store_append(struct store *store, enum cell_kind kind, uint8_t copies, const void *record)
{
    struct cell cell = {
        .kind = (uint8_t)kind, .copies = copies, .length = (uint16_t)cell_record_size(kind)};
    uint32_t offset = store->header->used, end = offset + cell_size(&cell);

    if (!allocate(store, end)) {
        store->header->incomplete = 1;
        return 0;
    }
    *store_cell(store, offset) = cell;
    if (record)
        memcpy(store_cell(store, offset) + 1, record, cell.length);
    /* Release: a reader that sees the new length sees the cell. */
    __atomic_store_n(&store->header->used, end, __ATOMIC_RELEASE);
    return offset;
}

void *cell_begin(struct cell *cell)
{
    __atomic_store_n(&cell->sequence, cell->sequence + 1, __ATOMIC_RELAXED);
    /* A reader that sees any byte of the new copy sees the odd sequence in its next read. */
    atomic_thread_fence(memory_order_release);
    return (char *)cell + cell_copy_offset(cell, cell->sequence + 1);
}

void cell_commit(struct cell *cell)
{
    /* Release: a reader that sees this sequence sees the whole copy in its next read. */
    __atomic_store_n(&cell->sequence, cell->sequence + 1, __ATOMIC_RELEASE);
}

void cell_write(struct cell *cell, const void *record)
{
    memcpy(cell_begin(cell), record, cell->length);
    cell_commit(cell);
}
