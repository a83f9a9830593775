/* Probes through kernel RDS, whose peers answer with no program running. Its replies are empty, so
 * a link has one probe out at a time. */
#pragma once

#include "common/datagram/datagram.h"
#include "rdsd/mesh/route.h"

struct kernel_source {
    struct urds_endpoint *endpoint; /* NULL if this is free */
    unsigned links;
};

/* The kernel's sockets, one for each source address. */
struct kernel_probes {
    int fd; /* readable when kernel_probes_next may have a reply */
    struct kernel_source sources[MESH_MAX_PORTS];
};

/* All zeros is a link that has not been used yet. */
struct kernel_link {
    struct kernel_source *source;
    uint64_t sequence; /* of the probe that is out, or 0 */
    int64_t sent_ns, retry_ns;
    char failure[DATAGRAM_DETAIL_TEXT]; /* why the last probe could not leave, or empty */
};

/* Returns 0 or -errno. */
int kernel_probes_open(struct kernel_probes *probes);
void kernel_probes_close(struct kernel_probes *probes);
/* Takes a reply. Once it has returned false, it is safe to sleep on the descriptor. */
bool kernel_probes_next(struct kernel_probes *probes, struct kernel_source **source,
                        struct urds_addr *from);

/* Returns whether the probe left. It takes the place of any that is still out. */
bool kernel_link_send(struct kernel_link *link, struct kernel_probes *probes,
                      const struct mesh_route *route, uint64_t sequence, int64_t now_ns);
void kernel_link_close(struct kernel_link *link, const struct mesh_route *route);
