/* A state file, through the reader, every view of rds-info, and a fold. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "info/views.h"
#include "rds/state/folder.h"
#include "rds/state/format.h"
#include "rds/state/totals.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/state.h"

static int folder = -1;

/* Whatever a file holds, only plain text may come out. */
static ssize_t check_output(void *cookie, const char *text, size_t length)
{
    (void)cookie;
    for (size_t i = 0; i < length; i++)
        if ((text[i] < ' ' || text[i] > '~') && text[i] != '\n' && text[i] != '\t')
            abort();
    return (ssize_t)length;
}

static void set_up(void)
{
    if (folder >= 0)
        return;
    sample_root_make();
    atexit(sample_root_remove);
    folder = state_folder_own();
    stdout = fopencookie(NULL, "w", (cookie_io_functions_t){.write = check_output});
}

static struct urds_snapshot *take(void)
{
    struct urds_snapshot *snapshot = NULL;

    if (urds_snapshot_take(&snapshot) != 0)
        abort();
    return snapshot;
}

static void emit_file(void (*emit)(const void *, size_t), uint64_t id)
{
    static union {
        struct state_header header;
        char bytes[65536];
    } file;
    char path[PATH_MAX];
    int fd = open(sample_file_path(id, path), O_RDONLY);

    if (read(fd, &file, sizeof(file)) <= 0)
        abort();
    emit(&file, file.header.used);
    close(fd);
}

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    struct urds_link_info link = sample_link(2, 1);
    struct urds_event event = sample_event(&link, URDS_EVENT_LINK_DOWN, URDS_REASON_SILENT, 1);
    struct urds_queued_message message = {.local = link.local, .peer = link.peer};
    char path[PATH_MAX];

    set_up();
    struct publisher *publisher = sample_publisher(4);
    struct urds_snapshot *snapshot = take();
    uint64_t id = urds_snapshot_endpoint(snapshot, 0)->owner.endpoint_id;

    urds_snapshot_free(snapshot);
    sample_publish(publisher, &(uint32_t){0}, 2, 1);
    publisher_event(publisher, &event);
    emit_file(emit, id);
    publisher_messages(publisher, &message, 1);
    emit_file(emit, id);
    publisher_close(publisher);
    emit_file(emit, STATE_TOTALS_ID);
    unlink(sample_file_path(STATE_TOTALS_ID, path));
}

/* Returns the count of messages sent. */
static uint64_t show_everything(void)
{
    struct info_options options = {.ipv6 = true, .verbose = true};
    struct urds_snapshot *snapshot = take();
    struct info_report report = {.options = &options, .snapshot = snapshot};
    uint64_t sent = urds_snapshot_counter(snapshot, URDS_SEND_QUEUED);

    for (enum view_id id = 0; id < VIEWS; id++)
        if (views[id].needs_snapshot && views[id].show(&report, id) != 0)
            abort();
    fflush(stdout);
    urds_snapshot_free(snapshot);
    return sent;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct flock alive = {.l_type = F_WRLCK, .l_start = STATE_LOCK_ALIVE, .l_len = 1};
    struct state_header header = {0};
    char path[PATH_MAX];

    set_up();
    memcpy(&header, data, size < sizeof(header) ? size : sizeof(header));
    int fd = open(sample_file_path(header.owner.endpoint_id, path), O_RDWR | O_CREAT, 0644);
    if (fchmod(fd, 0644) != 0 || write(fd, data, size) != (ssize_t)size ||
        fcntl(fd, F_OFD_SETLK, &alive) != 0)
        abort();
    uint64_t sent = show_everything();
    close(fd);
    totals_fold(folder);
    if (show_everything() != sent)
        abort();
    unlink(path);
    unlink(sample_file_path(STATE_TOTALS_ID, path));
    return 0;
}
