/* What sysfs says of network interfaces, and of how they are stacked on one another. */
#pragma once

#include <net/if.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_BASE_INTERFACES 16

struct interface_list {
    char names[MAX_BASE_INTERFACES][IF_NAMESIZE];
    size_t count;
};

/* The interfaces at the bottom of the stack under a VLAN, macvlan, bridge or bond. The active
 * member of a bond comes first. An interface that has nothing under it gives itself. */
struct interface_list interface_bases(const char *name);
bool interface_list_has(const struct interface_list *list, const char *name);

/* Whether sysfs lists the interface under this RDMA port's PCI device, with its port number. */
bool interface_is_listed_under(const char *name, const char *device, unsigned number);
/* Whether it is a child of another interface, as an IPoIB partition is. */
bool interface_is_child(const char *name);
/* The port GUID in an IPoIB interface's hardware address, or 0 for any other interface. */
uint64_t interface_guid(const char *name);
/* Reads one of the interface's files, such as "mtu". Returns false if it holds no number. */
bool interface_number(const char *name, const char *file, uint64_t *value);
