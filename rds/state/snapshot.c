/* The public reader: turns the files of a scan into sorted views. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rds/base/error.h"
#include "rds/base/util.h"
#include "rds/state/scan.h"

struct urds_snapshot {
    struct contents sum;
    struct array endpoints; /* struct urds_endpoint_view */
    struct array links;     /* struct urds_link_view */
    struct array warnings;  /* struct scan_warning */
};

static int ip_order(const struct urds_addr *a, const struct urds_addr *b)
{
    return memcmp(&a->ip, &b->ip, sizeof(a->ip));
}

static int ends_order(const struct urds_addr *a_local, const struct urds_addr *a_peer,
                      const struct urds_addr *b_local, const struct urds_addr *b_peer)
{
    return ip_order(a_local, b_local)
               ?: ip_order(a_peer, b_peer)
               ?: ORDER(a_local->port, b_local->port) ?: ORDER(a_peer->port, b_peer->port);
}

static int file_order(const void *a, const void *b)
{
    const struct state_header *x = &((const struct contents *)a)->header;
    const struct state_header *y = &((const struct contents *)b)->header;

    return ip_order(&x->endpoint.local, &y->endpoint.local)
               ?: ORDER(x->endpoint.local.port, y->endpoint.local.port)
               ?: ORDER(x->opened_ns, y->opened_ns);
}

static int link_order(const void *a, const void *b)
{
    const struct urds_link_view *x = a, *y = b;

    return ip_order(&x->info.local, &y->info.local) ?: ip_order(&x->info.peer, &y->info.peer)
 ?: ORDER(x->info.peer.scope_id, y->info.peer.scope_id) ?: ORDER(x->info.path.tos, y->info.path.tos)
 ?: ends_order(&x->info.local, &x->info.peer, &y->info.local, &y->info.peer) ?: ORDER(x->endpoint, y->endpoint);
}

static int message_order(const void *a, const void *b)
{
    const struct urds_queued_message *x = a, *y = b;

    return ends_order(&x->local, &x->peer, &y->local, &y->peer) ?: ORDER(x->sequence, y->sequence);
}

static bool is_stopped(uint32_t pid)
{
    char path[32], line[128] = "";

    snprintf(path, sizeof(path), "/proc/%u/stat", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    /* The state follows the command, which is in brackets and may hold some itself. */
    const char *end = read(fd, line, sizeof(line) - 3) > 0 ? strrchr(line, ')') : NULL;
    close(fd);
    return end && (end[2] == 'T' || end[2] == 't');
}

static int add_endpoint(struct urds_snapshot *snapshot, const struct contents *file)
{
    const struct state_header *header = &file->header;
    struct urds_endpoint_view view = {
        .owner = header->owner,
        .local = header->endpoint.local,
        .transport = header->endpoint.transport,
        .tos = header->endpoint.tos,
        .send_buffer = header->endpoint.send_buffer,
        .receive_buffer = header->endpoint.receive_buffer,
        .congested = file->counters.congested != 0,
        .stopped = is_stopped(header->owner.pid),
        .inode = file->inode,
        .opened_ns = header->opened_ns,
        .updated_ns = file->counters.updated_ns,
    };

    return array_append(&snapshot->endpoints, &view, 1)
               ?: array_append(&snapshot->sum.messages, file->messages.items, file->messages.count);
}

static int add_links(struct urds_snapshot *snapshot, const struct contents *file, size_t endpoint)
{
    struct urds_link_view view = {.endpoint = array_at(&snapshot->endpoints, endpoint)};
    const struct urds_link_info *info;
    int error = 0;

    for (size_t i = 0; !error && (info = array_at(&file->links, i)); i++) {
        view.info = *info;
        error = array_append(&snapshot->links, &view, 1);
    }
    return error;
}

static int build(struct urds_snapshot *snapshot, struct array *files)
{
    const struct contents *file;
    int error = 0;

    array_sort(files, file_order);
    for (size_t i = 0; !error && (file = array_at(files, i)); i++)
        error = contents_add(&snapshot->sum, file)
                    ?: file->alive ? add_endpoint(snapshot, file)
                                   : 0;
    /* The array of endpoints will no longer move, so links can now point into it. */
    for (size_t i = 0, endpoint = 0; !error && (file = array_at(files, i)); i++)
        if (file->alive)
            error = add_links(snapshot, file, endpoint++);
    if (error)
        return explain(error, "out of memory while reading the endpoints' state");
    contents_sort(&snapshot->sum);
    array_sort(&snapshot->links, link_order);
    array_sort(&snapshot->sum.messages, message_order);
    return 0;
}

int urds_snapshot_take(struct urds_snapshot **snapshot)
{
    if (!snapshot)
        return refuse_null(__func__, "a place for the snapshot");

    struct urds_snapshot *taken = malloc(sizeof(*taken));
    struct array files = ARRAY_OF(struct contents);

    if (!taken)
        return explain(-ENOMEM, "out of memory for a snapshot");
    contents_init(&taken->sum);
    taken->endpoints = ARRAY_OF(struct urds_endpoint_view);
    taken->links = ARRAY_OF(struct urds_link_view);
    taken->warnings = ARRAY_OF(struct scan_warning);
    int error = state_scan(&files, &taken->warnings) ?: build(taken, &files);
    for (size_t i = 0; i < files.count; i++)
        contents_free(array_at(&files, i));
    array_free(&files);
    if (error)
        urds_snapshot_free(taken);
    else
        *snapshot = taken;
    return error;
}

void urds_snapshot_free(struct urds_snapshot *snapshot)
{
    if (!snapshot)
        return;
    contents_free(&snapshot->sum);
    array_free(&snapshot->endpoints);
    array_free(&snapshot->links);
    array_free(&snapshot->warnings);
    free(snapshot);
}

uint64_t urds_snapshot_counter(const struct urds_snapshot *snapshot, enum urds_counter counter)
{
    if (!snapshot)
        return 0;

    const struct state_counters *counters = &snapshot->sum.counters;

    return (size_t)counter < COUNT_OF(counters->values) ? counters->values[counter] : 0;
}

const struct urds_endpoint_view *urds_snapshot_endpoint(const struct urds_snapshot *snapshot,
                                                        size_t index)
{
    return snapshot ? array_at(&snapshot->endpoints, index) : NULL;
}

const struct urds_link_view *urds_snapshot_link(const struct urds_snapshot *snapshot, size_t index)
{
    return snapshot ? array_at(&snapshot->links, index) : NULL;
}

const struct urds_pair_view *urds_snapshot_pair(const struct urds_snapshot *snapshot, size_t index)
{
    return snapshot ? array_at(&snapshot->sum.pairs, index) : NULL;
}

const struct urds_queued_message *urds_snapshot_message(const struct urds_snapshot *snapshot,
                                                        size_t index)
{
    return snapshot ? array_at(&snapshot->sum.messages, index) : NULL;
}

const struct urds_history_view *urds_snapshot_history(const struct urds_snapshot *snapshot,
                                                      size_t index)
{
    return snapshot ? array_at(&snapshot->sum.history, index) : NULL;
}

const char *urds_snapshot_warning(const struct urds_snapshot *snapshot, size_t index)
{
    const struct scan_warning *warning = snapshot ? array_at(&snapshot->warnings, index) : NULL;

    return warning ? warning->text : NULL;
}
