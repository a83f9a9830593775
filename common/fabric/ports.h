/* This host's RDMA ports and their counters, from sysfs. No device stays open, so a reader never
 * holds up a device's removal. As in libibverbs, SYSFS_PATH replaces /sys. */
#pragma once

#include <net/if.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum port_counter_kind {
    PORT_COUNTER_OTHER, /* traffic, and what we do not know */
    PORT_COUNTER_ERROR,
    PORT_COUNTER_CONGESTION,
};

struct port_counter {
    char name[64];
    uint64_t value;
    enum port_counter_kind kind;
    bool from_driver; /* in hw_counters/, not in counters/ */
    bool saturated;   /* stuck at its maximum, so it hides any further rise */
};

struct port_gid {
    unsigned index;
    struct in6_addr gid;
    char type[16]; /* "IB", "RoCE v1" or "RoCE v2" */
    char interface[IF_NAMESIZE];
};

/* What could not be read is 0 or empty. */
struct port {
    char device[64];
    unsigned number;
    char state[16], physical_state[32]; /* such as "ACTIVE" and "LinkUp" */
    char link_layer[16];                /* "InfiniBand" or "Ethernet" */
    double rate_gbps;
    unsigned width; /* lanes */
    char speed[8];  /* of a lane, such as "EDR" */
    unsigned mtu, lid;
    char interface[IF_NAMESIZE], firmware[64];
    struct port_gid *gids;
    struct port_counter *counters;
    size_t gid_count, counter_count;
};

struct ports {
    struct port *list; /* by device, then number */
    size_t count;
};

/* Where sysfs is. */
const char *ports_sysfs(void);

/* A host with no RDMA has no ports, which is no error. Returns 0 or -errno. */
int ports_read(struct ports *ports);
void ports_free(struct ports *ports);

/* Each gives NULL if there is none. The second finds a counter again in another reading. */
const struct port *ports_find(const struct ports *ports, const char *device, unsigned number);
const struct port_counter *port_same_counter(const struct port *port,
                                             const struct port_counter *counter);

bool port_is_active(const struct port *port);
bool port_is_ethernet(const struct port *port);
/* Reads a file of the port's network interface, such as "mtu". False if there is none. */
bool port_interface_number(const struct port *port, const char *file, uint64_t *value);
