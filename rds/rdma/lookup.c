#include "rds/rdma/lookup.h"

#include <arpa/inet.h>
#include <glob.h>
#include <infiniband/verbs.h>
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rds/base/first_line.h"
#include "rds/base/interfaces.h"

#define GUID_SIZE 8U
/* An IPoIB hardware address is 20 bytes, written as "xx:" each. Its last 8 are the port's GUID. */
#define IPOIB_ADDRESS_SIZE 20U

/* libibverbs honours the same variable. */
static const char *sysfs(void)
{
    return secure_getenv("SYSFS_PATH") ?: "/sys";
}

/* Finds the first port that has a file of this name whose line matches, and names it in path. */
static bool find_port(const char *name, bool (*matches)(const char *line, const void *wanted),
                      const void *wanted, struct urds_path *path)
{
    char pattern[PATH_MAX], line[FIRST_LINE_SIZE];
    size_t prefix = strlen(sysfs()) + strlen("/class/infiniband/");
    glob_t files = {0};
    bool found = false;

    snprintf(pattern, sizeof pattern, "%s/class/infiniband/*/ports/*/%s", sysfs(), name);
    glob(pattern, 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc && !found; i++) {
        const char *device = files.gl_pathv[i] + prefix;
        size_t length = strcspn(device, "/");

        found = matches(read_first_line(line, "%s", files.gl_pathv[i]), wanted);
        if (!found)
            continue;
        snprintf(path->device, sizeof path->device, "%.*s", (int)length, device);
        path->port = (uint8_t)strtoul(device + length + strlen("/ports/"), NULL, 10);
    }
    globfree(&files);
    return found;
}

static bool is_interface(const char *line, const void *interface)
{
    return strcmp(line, interface) == 0;
}

static bool has_guid(const char *line, const void *guid)
{
    struct in6_addr gid;

    return inet_pton(AF_INET6, line, &gid) == 1 &&
           memcmp(&gid.s6_addr[sizeof gid - GUID_SIZE], guid, GUID_SIZE) == 0;
}

/* A partition has the hardware address of its parent, and a bond that of its active member. So
 * this finds their ports too, whatever they are named. Returns whether the interface is IPoIB. */
static bool find_infiniband_port(const char *interface, struct urds_path *path)
{
    char line[FIRST_LINE_SIZE];
    uint8_t guid[GUID_SIZE];

    if (strlen(read_first_line(line, "%s/class/net/%s/address", sysfs(), interface)) !=
        3 * IPOIB_ADDRESS_SIZE - 1)
        return false;
    for (size_t i = 0; i < GUID_SIZE; i++)
        guid[i] = (uint8_t)strtoul(line + 3 * (IPOIB_ADDRESS_SIZE - GUID_SIZE + i), NULL, 16);
    if (find_port("gids/0", has_guid, guid, path))
        inet_pton(AF_INET6,
                  read_first_line(line, "%s/class/infiniband/%s/ports/%u/gids/0", sysfs(),
                                  path->device, path->port),
                  &path->gid);
    return true;
}

static bool is_iwarp(const char *device)
{
    char line[FIRST_LINE_SIZE];

    read_first_line(line, "%s/class/infiniband/%s/node_type", sysfs(), device);
    return strtol(line, NULL, 10) == IBV_NODE_RNIC;
}

enum address_kind address_find_port(const struct urds_addr *local, struct urds_path *path)
{
    char interface[IF_NAMESIZE];
    struct urds_path unwanted;
    bool is_infiniband;

    if (!path)
        path = &unwanted;
    if (!if_indextoname(addr_find_interface(local, &is_infiniband), interface))
        return ADDRESS_PLAIN;
    /* A container's sysfs may not show its interfaces, but their link type is still known. */
    if (find_infiniband_port(interface, path) || is_infiniband)
        return ADDRESS_RDMA;
    /* On Ethernet, each GID names its interface, which may be a VLAN or a bond. */
    if (!find_port("gid_attrs/ndevs/*", is_interface, interface, path))
        return ADDRESS_PLAIN;
    path->gid = local->ip;
    return is_iwarp(path->device) ? ADDRESS_IWARP : ADDRESS_RDMA;
}
