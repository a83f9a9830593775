/* This host's RDMA ports and their counters, from sysfs. No device stays open, so a reader never
 * holds up the removal of a device. */
#pragma once

#include <net/if.h>
#include <netinet/in.h>
#include <stddef.h>

#include "common/fabric/counters.h"

#define PORT_DEVICE_TEXT 64
#define PORT_FIRMWARE_TEXT 64
#define PORT_MODEL_TEXT 32

/* The parts of a port that are read only on request. On a real adapter many counters cost a
 * firmware command each, and a host with virtual functions can have hundreds of ports. */
enum {
    PORT_LINK = 1 << 0,     /* the state, rate, firmware, GIDs and interface */
    PORT_MTU = 1 << 1,      /* opens the device for a moment */
    PORT_TRAFFIC = 1 << 2,  /* only the counters that have a role: traffic and loss */
    PORT_COUNTERS = 1 << 3, /* all of the counters in sysfs */
    PORT_ETHTOOL = 1 << 4,  /* the counters of the Ethernet under a RoCE port; needs PORT_LINK */
    PORT_FAULTS = 1 << 5,   /* only the counters of errors and congestion in sysfs */
    PORT_CONDITION = PORT_LINK | PORT_MTU | PORT_FAULTS | PORT_ETHTOOL,
};

struct port_gid {
    unsigned index;
    struct in6_addr gid;
    char type[16]; /* "IB", "RoCE v1" or "RoCE v2" */
    char interface[IF_NAMESIZE];
};

/* A member that was not read, or could not be, is 0 or empty. */
struct port {
    char device[PORT_DEVICE_TEXT];
    unsigned number;
    char state[16], physical_state[32]; /* such as "ACTIVE" and "LinkUp" */
    char link_layer[16];                /* "InfiniBand" or "Ethernet" */
    double rate_gbps;
    unsigned width; /* lanes */
    char speed[8];  /* of a lane, such as "EDR" */
    unsigned mtu, lid;
    uint64_t guid; /* the port's on InfiniBand, and otherwise the device's */
    char interface[IF_NAMESIZE], firmware[PORT_FIRMWARE_TEXT];
    char model[PORT_MODEL_TEXT]; /* the same for adapters of one type */
    const char *unsupported;     /* why urds cannot use this kind of adapter, or NULL */
    bool is_virtual_function;
    struct port_gid *gids;
    struct port_counter *counters;
    size_t gid_count, counter_count;
};

struct ports {
    struct port *list; /* by device, then number */
    size_t count;
};

/* A host with no RDMA has no ports, which is not an error. Returns 0 or -errno. */
int ports_read(struct ports *ports, unsigned parts);
void ports_free(struct ports *ports);
/* Returns NULL if there is no such port. */
const struct port *ports_find(const struct ports *ports, const char *device, unsigned number);

/* Reads one port. Returns 0, -ENODEV if it does not exist, or another -errno. */
int port_read(struct port *port, const char *device, unsigned number, unsigned parts);
void port_free(struct port *port);

/* Finds a counter again in another reading of the port. Returns NULL if that lacks it. */
const struct port_counter *port_same_counter(const struct port *port,
                                             const struct port_counter *counter);
/* Adds up the counters of one source that have this role, in packets or bytes. Returns false, and
 * leaves the sum alone, if there is none. The sum is COUNTER_UNKNOWN if one is saturated. */
bool port_sum_counters(const struct port *port, enum counter_source source, enum counter_role role,
                       uint64_t *sum);
/* Returns 0 or -ENOMEM. */
int port_add_counter(struct port *port, const struct port_counter *counter);

bool port_is_active(const struct port *port);
bool port_is_ethernet(const struct port *port);
/* The rate of a link that has trained, or 0: the kernel makes one up for a port that is down. */
double port_live_gbps(const struct port *port);
/* Whether an InfiniBand link has fewer lanes than any cable of its speed has. */
bool port_lacks_lanes(const struct port *port);
