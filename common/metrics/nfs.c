/* mountstats has the counts. Only mountinfo has the server's address, and shows which mounts are
 * one file system, whose counts mountstats repeats for each. Both list mounts in the same order. */
#include "common/metrics/nfs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define MAX_WORDS 32

/* The figures of an operation, from _print_rpc_iostats in Linux's net/sunrpc/stats.c. */
enum {
    OP_NAME,
    OP_COMPLETED,
    OP_TRANSMISSIONS,
    OP_TIMEOUTS,
    OP_BYTES_SENT,
    OP_BYTES_RECEIVED,
    OP_WORDS
};

/* The kernel escapes the blanks within a word. */
static size_t split(char *line, char *words[MAX_WORDS])
{
    size_t count = 0;
    for (char *rest, *word = strtok_r(line, " \t\n", &rest); word && count < MAX_WORDS;
         word = strtok_r(NULL, " \t\n", &rest))
        words[count++] = word;
    return count;
}

static bool is_nfs(const char *type)
{
    return strcmp(type, "nfs") == 0 || strcmp(type, "nfs4") == 0;
}

static void read_options(struct nfs_mount *mount, char *options)
{
    for (const char *option; (option = strsep(&options, ","));) {
        if (strcmp(option, "proto=rdma") == 0 || strcmp(option, "proto=rdma6") == 0)
            mount->is_rdma = true;
        else if (mount->is_rdma && strncmp(option, "addr=", strlen("addr=")) == 0)
            urds_addr_resolve(&mount->server, option + strlen("addr="), 0);
    }
}

/* "36 25 0:52 / /mnt rw shared:1 - nfs4 server:/ rw,proto=rdma,addr=192.0.2.2" */
static int add_mount(struct nfs_mounts *mounts, char *line)
{
    char *words[MAX_WORDS], *minor;
    size_t count = split(line, words);
    if (count < 10 || strcmp(words[count - 4], "-") != 0 || !is_nfs(words[count - 3]))
        return 0;

    struct nfs_mount *grown = reallocarray(mounts->list, mounts->count + 1, sizeof(*grown));
    if (!grown)
        return -ENOMEM;
    mounts->list = grown;
    struct nfs_mount *mount = &grown[mounts->count++];
    *mount = (struct nfs_mount){.point = strdup(words[4])};
    mount->device = strtoull(words[2], &minor, 10) << 32;
    mount->device |= strtoull(minor + (*minor == ':'), NULL, 10);
    read_options(mount, words[count - 1]);
    return mount->point ? 0 : -ENOMEM;
}

/* "device server:/ mounted on /mnt with fstype nfs4 statvers=1.1" */
static struct nfs_mount *find_next(struct nfs_mounts *mounts, size_t *next, char **words,
                                   size_t count)
{
    for (size_t i = *next; count >= 8 && is_nfs(words[7]) && i < mounts->count; i++) {
        if (strcmp(mounts->list[i].point, words[4]) == 0) {
            *next = i + 1;
            return &mounts->list[i];
        }
    }
    return NULL;
}

static void add_operation(struct nfs_mount *mount, char **words)
{
    mount->counts[FLOW_SENT] += strtoull(words[OP_TRANSMISSIONS], NULL, 10);
    mount->counts[FLOW_SENT_BYTES] += strtoull(words[OP_BYTES_SENT], NULL, 10);
    mount->counts[FLOW_RECEIVED] += strtoull(words[OP_COMPLETED], NULL, 10);
    mount->counts[FLOW_RECEIVED_BYTES] += strtoull(words[OP_BYTES_RECEIVED], NULL, 10);
}

static int read_counts(struct nfs_mounts *mounts, FILE *mountstats)
{
    struct nfs_mount *mount = NULL;
    char *line = NULL, *words[MAX_WORDS];
    size_t room = 0, next = 0;
    bool in_operations = false;

    while (getline(&line, &room, mountstats) > 0) {
        bool begins_mount = line[0] != '\t' && line[0] != '\n';
        size_t count = split(line, words);
        if (begins_mount) {
            mount = find_next(mounts, &next, words, count);
            in_operations = false;
        } else if (count && strcmp(words[0], "per-op") == 0) {
            in_operations = true;
        } else if (mount && in_operations && count >= OP_WORDS) {
            add_operation(mount, words);
        }
    }
    free(line);
    return ferror(mountstats) ? -EIO : 0;
}

static int device_order(const void *a, const void *b)
{
    uint64_t first = ((const struct nfs_mount *)a)->device;
    uint64_t second = ((const struct nfs_mount *)b)->device;

    return (first > second) - (first < second);
}

static int mount_order(const void *a, const void *b)
{
    return device_order(a, b)
               ?: strcmp(((const struct nfs_mount *)a)->point,
                         ((const struct nfs_mount *)b)->point);
}

static void keep_rdma_once(struct nfs_mounts *mounts)
{
    struct nfs_mount *list = mounts->list;
    size_t kept = 0;

    qsort(list, mounts->count, sizeof(*list), mount_order);
    for (size_t i = 0; i < mounts->count; i++) {
        if (list[i].is_rdma && (!kept || list[kept - 1].device != list[i].device))
            list[kept++] = list[i];
        else
            free(list[i].point);
    }
    mounts->count = kept;
}

int nfs_parse(struct nfs_mounts *mounts, FILE *mountinfo, FILE *mountstats)
{
    char *line = NULL;
    size_t room = 0;
    int error = 0;

    *mounts = (struct nfs_mounts){0};
    while (!error && getline(&line, &room, mountinfo) > 0)
        error = add_mount(mounts, line);
    free(line);
    if (error || ferror(mountinfo) || !mounts->count)
        return error ?: ferror(mountinfo) ? -EIO : 0;
    error = read_counts(mounts, mountstats);
    keep_rdma_once(mounts);
    return error;
}

int nfs_read(struct nfs_mounts *mounts)
{
    FILE *mountinfo = fopen("/proc/self/mountinfo", "re");
    FILE *mountstats = mountinfo ? fopen("/proc/self/mountstats", "re") : NULL;

    *mounts = (struct nfs_mounts){0};
    int error = mountstats ? nfs_parse(mounts, mountinfo, mountstats) : -errno;
    if (mountstats)
        fclose(mountstats);
    if (mountinfo)
        fclose(mountinfo);
    return error;
}

void nfs_free(struct nfs_mounts *mounts)
{
    for (size_t i = 0; i < mounts->count; i++)
        free(mounts->list[i].point);
    free(mounts->list);
    *mounts = (struct nfs_mounts){0};
}

const struct nfs_mount *nfs_find(const struct nfs_mounts *mounts, uint64_t device)
{
    return mounts->count ? bsearch(&(struct nfs_mount){.device = device}, mounts->list,
                                   mounts->count, sizeof(*mounts->list), device_order)
                         : NULL;
}
