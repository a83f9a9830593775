#include "common/fabric/interfaces.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/fabric/sysfs.h"

#define MAX_DEPTH 8 /* the kernel's MAX_NEST_DEV */
#define LOWER_PREFIX "lower_"
#define IPOIB_ADDRESS_BYTES 20UL
#define GUID_BYTES 8UL

bool interface_list_has(const struct interface_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->names[i], name) == 0)
            return true;
    return false;
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it
static void add_bases(struct interface_list *bases, const char *name, unsigned depth)
{
    char active[IF_NAMESIZE];
    struct sysfs_listing files;
    bool has_lower = false;

    if (depth > MAX_DEPTH)
        return;
    if (*sysfs_line(active, sizeof(active), "class/net/%s/bonding/active_slave", name)) {
        add_bases(bases, active, depth + 1);
        has_lower = true;
    }
    sysfs_list(&files, "class/net/%s", name);
    for (size_t i = 0; i < files.count; i++) {
        const char *file = files.entries[i]->d_name;

        if (strncmp(file, LOWER_PREFIX, strlen(LOWER_PREFIX)) != 0)
            continue;
        add_bases(bases, file + strlen(LOWER_PREFIX), depth + 1);
        has_lower = true;
    }
    sysfs_listing_free(&files);
    if (!has_lower && bases->count < MAX_BASE_INTERFACES && !interface_list_has(bases, name))
        snprintf(bases->names[bases->count++], IF_NAMESIZE, "%.15s", name);
}

struct interface_list interface_bases(const char *name)
{
    struct interface_list bases = {0};

    if (name[0])
        add_bases(&bases, name, 0);
    return bases;
}

bool interface_is_listed_under(const char *name, const char *device, unsigned number)
{
    uint64_t index = 0;

    if (!sysfs_exists("class/infiniband/%s/device/net/%s", device, name))
        return false;
    sysfs_number(&index, "class/infiniband/%s/device/net/%s/dev_port", device, name);
    return index + 1 == number;
}

/* Only a partition that was made through sysfs has the file "parent". */
bool interface_is_child(const char *name)
{
    uint64_t index, link;

    return sysfs_exists("class/net/%s/parent", name) ||
           (interface_number(name, "ifindex", &index) && interface_number(name, "iflink", &link) &&
            index != link);
}

/* The address is 4 bytes of flags and queue pair number, then the port's GID, as "xx:xx:...". */
uint64_t interface_guid(const char *name)
{
    char line[4 * IPOIB_ADDRESS_BYTES];
    uint64_t guid = 0;

    sysfs_line(line, sizeof(line), "class/net/%s/address", name);
    if (strlen(line) != 3 * IPOIB_ADDRESS_BYTES - 1)
        return 0;
    for (size_t byte = IPOIB_ADDRESS_BYTES - GUID_BYTES; byte < IPOIB_ADDRESS_BYTES; byte++)
        guid = guid << 8 | (uint8_t)strtoul(&line[3 * byte], NULL, 16);
    return guid;
}

bool interface_number(const char *name, const char *file, uint64_t *value)
{
    return name[0] && sysfs_number(value, "class/net/%s/%s", name, file);
}
