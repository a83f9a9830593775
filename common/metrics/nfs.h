/* What this host's NFS client has moved over RDMA, from the kernel's mount statistics.
 *
 * An RPC counts when it ends, on the port that the route to its server leaves by. If a file
 * system is unmounted, its traffic in that last interval is missed. */
#pragma once

#include <stdio.h>
#include <urds.h>

#include "common/metrics/flow.h"

/* One file system, however many places it is mounted on. Its messages are RPCs. */
struct nfs_mount {
    uint64_t device; /* major << 32 | minor */
    char *point;     /* one of its mount points, as /proc writes it */
    struct urds_addr server;
    bool is_rdma;
    uint64_t counts[FLOWS];
};

struct nfs_mounts {
    struct nfs_mount *list; /* by device */
    size_t count;
};

/* These return 0 or -errno. Call nfs_free either way. */
int nfs_read(struct nfs_mounts *mounts);
int nfs_parse(struct nfs_mounts *mounts, FILE *mountinfo, FILE *mountstats);
void nfs_free(struct nfs_mounts *mounts);
/* Returns NULL if there is no such mount. */
const struct nfs_mount *nfs_find(const struct nfs_mounts *mounts, uint64_t device);
