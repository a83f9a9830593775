/* One reading of all that traffic is accounted from, and the division of it among the ports. */
#pragma once

#include "info/links/port_counters.h"
#include "info/traffic/nfs.h"

struct usage {
    int64_t taken_ns;
    struct ports ports;
    struct wire *wires; /* one for each port */
    struct urds_snapshot *snapshot;
    struct nfs_mounts nfs;
};

/* A failure is reported on stderr, and leaves nothing to free. */
bool usage_read(struct usage *usage);
/* All zeros is fine too. */
void usage_free(struct usage *usage);

/* Where traffic went: the index of a port, or the count of ports plus one of these. */
enum {
    PLACE_NO_PORT, /* RDMA from an address to itself, or from one that no port has now */
    PLACE_SHM,
    PLACE_TCP,
    PLACES_BEYOND_PORTS
};

struct share {
    uint64_t counts[FLOWS];
};

/* Our messages and their payload at each place, or NULL for want of memory. The caller frees it. */
struct share *usage_of_ours(const struct urds_snapshot *snapshot, const struct ports *ports);
size_t usage_place_of_mount(const struct nfs_mount *mount, const struct ports *ports);
/* "verbs", "shm" or "tcp". */
const char *usage_transport(size_t place, const struct ports *ports);
