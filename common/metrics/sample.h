/* One reading of every count of traffic on this host, and the division of it among the ports.
 *
 * The address of an IPoIB bond counts on the port of its active member. */
#pragma once

#include <urds_inspect.h>

#include "common/fabric/addresses.h"
#include "common/metrics/nfs.h"
#include "common/metrics/port_traffic.h"

struct traffic_sample {
    int64_t taken_ns;
    struct ports ports;
    struct local_addresses addresses;
    struct port_traffic *totals; /* one for each port */
    struct urds_snapshot *snapshot;
    struct nfs_mounts nfs;
};

/* Reads the parts of the ports that it needs, and any more_parts of ports.h as well. A failure is
 * reported on stderr, and leaves nothing to free. */
bool sample_read(struct traffic_sample *sample, unsigned more_parts);
/* It also accepts a sample that is all zeros. */
void sample_free(struct traffic_sample *sample);

/* A place is where traffic went: the index of a port, or the number of ports plus one of these. */
enum {
    PLACE_NO_PORT, /* RDMA from an address to itself, or from one that no port has now */
    PLACE_SHM,
    PLACE_TCP,
    PLACES_BEYOND_PORTS
};

struct traffic_share {
    uint64_t counts[FLOWS];
};

/* The snapshot's messages and their payload at each of the sample's places. The caller frees the
 * array. Returns NULL if memory runs out. */
struct traffic_share *sample_own_traffic(const struct urds_snapshot *snapshot,
                                         const struct traffic_sample *sample);
size_t sample_place_of_mount(const struct nfs_mount *mount, const struct traffic_sample *sample);
/* Returns "verbs", "shm" or "tcp". */
const char *sample_transport(size_t place, const struct ports *ports);
