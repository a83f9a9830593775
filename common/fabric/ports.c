#include "common/fabric/ports.h"

#include <arpa/inet.h>
#include <endian.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "common/fabric/ethernet.h"
#include "common/fabric/interfaces.h"
#include "common/fabric/sysfs.h"

#define FOLDER_TEXT (NAME_MAX + 48)
#define DATA_WORD_BYTES 4 /* the standard counters' unit of data, whatever the link's width */

/* The values of node_type, from enum rdma_node_type in Linux's include/rdma/ib_verbs.h. */
enum {
    NODE_RNIC = 4,
    NODE_USNIC,
    NODE_USNIC_UDP,
    NODE_UNSPECIFIED
};

/* Where a port's files are, relative to the root of sysfs. */
struct folders {
    char device[FOLDER_TEXT], port[FOLDER_TEXT];
};

/* "4: ACTIVE" gives "ACTIVE". */
static void read_state(const char *folder, const char *name, char *text, size_t room)
{
    char line[64];
    const char *words = strstr(sysfs_line(line, sizeof(line), "%s/%s", folder, name), ": ");

    text_safe(text, room, words ? words + 2 : line, sizeof(line));
}

/* The file holds a line such as "100 Gb/sec (4X EDR)". */
static void read_rate(const char *folder, struct port *port)
{
    char line[64], *rest;
    const char *lanes = strchr(sysfs_line(line, sizeof(line), "%s/rate", folder), '(');

    port->rate_gbps = strtod(line, NULL);
    if (!lanes)
        return;
    port->width = (unsigned)strtoul(lanes + 1, &rest, 10);
    rest += *rest == 'X';
    rest += strspn(rest, " ");
    text_safe(port->speed, sizeof(port->speed), rest, strcspn(rest, ")"));
}

static bool read_gid(const char *folder, const struct port *port, const char *index,
                     struct port_gid *gid)
{
    char line[64];

    sysfs_line(line, sizeof(line), "%s/gids/%s", folder, index);
    if (inet_pton(AF_INET6, line, &gid->gid) != 1 ||
        !(gid->gid.s6_addr32[2] | gid->gid.s6_addr32[3]))
        return false;
    gid->index = (unsigned)strtoul(index, NULL, 10);
    sysfs_line(gid->interface, sizeof(gid->interface), "%s/gid_attrs/ndevs/%s", folder, index);
    sysfs_line(gid->type, sizeof(gid->type), "%s/gid_attrs/types/%s", folder, index);
    if (strcmp(gid->type, "IB/RoCE v1") == 0)
        snprintf(gid->type, sizeof(gid->type), "%s", port_is_ethernet(port) ? "RoCE v1" : "IB");
    return true;
}

static int read_gids(const char *folder, struct port *port)
{
    struct sysfs_listing indexes;
    int error = sysfs_list(&indexes, "%s/gids", folder);

    port->gids = calloc(indexes.count + 1, sizeof(*port->gids));
    for (size_t i = 0; port->gids && i < indexes.count; i++)
        if (read_gid(folder, port, indexes.entries[i]->d_name, &port->gids[port->gid_count]))
            port->gid_count++;
    sysfs_listing_free(&indexes);
    return port->gids ? error : -ENOMEM;
}

/* An InfiniBand port's GUID is the lower half of its first GID. */
static uint64_t read_guid(const struct folders *folders, const struct port *port)
{
    char line[32], text[40];
    struct in6_addr gid = {0};
    uint64_t guid;

    if (!port_is_ethernet(port) && port->gid_count) {
        gid = port->gids[0].gid;
    } else {
        snprintf(text, sizeof(text), "::%s",
                 sysfs_line(line, sizeof(line), "%s/node_guid", folders->device));
        inet_pton(AF_INET6, text, &gid);
    }
    memcpy(&guid, &gid.s6_addr[8], sizeof(guid));
    return be64toh(guid);
}

/* A RoCE port names its interface in the GID table. Failing that, the interface is one that sysfs
 * lists under the same PCI device. IPoIB's partitions are listed there too, and are passed over
 * unless they are all that this network namespace has. */
static int find_interface(const struct folders *folders, struct port *port)
{
    struct sysfs_listing names;

    for (size_t i = 0; i < port->gid_count && !port->interface[0]; i++)
        memcpy(port->interface, port->gids[i].interface, sizeof(port->interface));
    if (port->interface[0])
        return 0;
    int error = sysfs_list(&names, "%s/device/net", folders->device);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.entries[i]->d_name;

        if (interface_is_listed_under(name, port->device, port->number) &&
            (!port->interface[0] ||
             (interface_is_child(port->interface) && !interface_is_child(name))))
            text_safe(port->interface, sizeof(port->interface), name, NAME_MAX);
    }
    sysfs_listing_free(&names);
    return error;
}

/* The board's id tells one product from another with the same chip. A driver that has none gets
 * the PCI device id, and a software device gets the stem of its name. */
static void read_model(const struct folders *folders, struct port *port)
{
    if (!*sysfs_line(port->model, sizeof(port->model), "%s/board_id", folders->device) &&
        !*sysfs_line(port->model, sizeof(port->model), "%s/device/device", folders->device)) {
        size_t length = strlen(port->device);

        while (length && strchr("0123456789", port->device[length - 1]))
            length--;
        text_safe(port->model, sizeof(port->model), port->device, length);
    }
}

static const char *why_unsupported(const struct folders *folders)
{
    uint64_t type = 0;

    sysfs_number(&type, "%s/node_type", folders->device);
    if (type == NODE_RNIC)
        return "it is an iWARP adapter";
    if (type == NODE_USNIC || type == NODE_USNIC_UDP)
        return "it is a usNIC adapter, which has no reliable connections";
    if (type == NODE_UNSPECIFIED)
        return "it is an adapter such as Amazon's EFA, which has no reliable connections";
    return NULL;
}

static int read_link(const struct folders *folders, struct port *port)
{
    char line[16];

    read_state(folders->port, "state", port->state, sizeof(port->state));
    read_state(folders->port, "phys_state", port->physical_state, sizeof(port->physical_state));
    sysfs_line(port->link_layer, sizeof(port->link_layer), "%s/link_layer", folders->port);
    sysfs_line(port->firmware, sizeof(port->firmware), "%s/fw_ver", folders->device);
    read_rate(folders->port, port);
    read_model(folders, port);
    sysfs_line(line, sizeof(line), "%s/lid", folders->port);
    port->lid = (unsigned)strtoul(line, NULL, 16);
    port->unsupported = why_unsupported(folders);
    port->is_virtual_function = sysfs_exists("%s/device/physfn", folders->device);
    int error = read_gids(folders->port, port);
    port->guid = read_guid(folders, port);
    return error ?: find_interface(folders, port);
}

int port_add_counter(struct port *port, const struct port_counter *counter)
{
    struct port_counter *grown =
        reallocarray(port->counters, port->counter_count + 1, sizeof(*grown));

    if (!grown)
        return -ENOMEM;
    port->counters = grown;
    port->counters[port->counter_count++] = *counter;
    return 0;
}

/* Which of the files in a folder of counters to read. */
typedef bool counter_filter(const struct port *port, const struct port_counter *counter,
                            unsigned parts);

static bool is_in_parts(const struct port *port, const struct port_counter *counter, unsigned parts)
{
    (void)port;
    if (parts & PORT_COUNTERS)
        return strcmp(counter->name, "lifespan") != 0; /* that file is a setting */
    return (parts & PORT_TRAFFIC && counter->meaning->role != COUNTS_NOTHING) ||
           (parts & PORT_FAULTS && counter->meaning->kind != COUNTER_OTHER);
}

/* Some drivers keep counters for the whole device, among them the sums of its ports' counters. */
static bool is_fault_of_device(const struct port *port, const struct port_counter *counter,
                               unsigned parts)
{
    return parts & (PORT_FAULTS | PORT_COUNTERS) && counter->meaning->text &&
           counter->meaning->kind != COUNTER_OTHER && !port_same_counter(port, counter);
}

/* A counter that the device lacks reads "N/A (no PMA)", and is left out. */
static int read_counters(const char *folder, enum counter_source source, counter_filter *is_wanted,
                         unsigned parts, struct port *port)
{
    struct sysfs_listing names;
    int error = sysfs_list(&names, "%s/%s", folder, counter_source_name(source));

    for (size_t i = 0; !error && i < names.count; i++) {
        const char *name = names.entries[i]->d_name;
        struct port_counter counter = counter_make(source, name, 0);

        if (!is_wanted(port, &counter, parts) ||
            !sysfs_number(&counter.value, "%s/%s/%s", folder, counter_source_name(source), name))
            continue;
        counter = counter_make(source, name, counter.value);
        error = port_add_counter(port, &counter);
    }
    sysfs_listing_free(&names);
    return error;
}

static int read_port_counters(const struct folders *folders, unsigned parts, struct port *port)
{
    int error = read_counters(folders->port, COUNTER_STANDARD, is_in_parts, parts, port)
                    ?: read_counters(folders->port, COUNTER_DRIVER, is_in_parts, parts, port);

    return error ?: read_counters(folders->device, COUNTER_DRIVER, is_fault_of_device, parts, port);
}

static int read_from_sysfs(struct port *port, const char *device, unsigned number, unsigned parts)
{
    struct folders folders;

    *port = (struct port){.number = number};
    text_safe(port->device, sizeof(port->device), device, NAME_MAX);
    snprintf(folders.device, FOLDER_TEXT, "class/infiniband/%s", device);
    snprintf(folders.port, FOLDER_TEXT, "class/infiniband/%s/ports/%u", device, number);
    if (!sysfs_exists("%s", folders.port))
        return -ENODEV;
    int error = parts & PORT_LINK ? read_link(&folders, port) : 0;
    if (!error && parts & (PORT_TRAFFIC | PORT_FAULTS | PORT_COUNTERS))
        error = read_port_counters(&folders, parts, port);
    if (!error && parts & PORT_ETHTOOL)
        error = ethernet_add_counters(port);
    if (error)
        port_free(port);
    return error;
}

static unsigned query_mtu(struct ibv_device *device, unsigned number)
{
    struct ibv_context *context = ibv_open_device(device);
    struct ibv_port_attr attr;
    unsigned mtu = 0;

    if (!context)
        return 0;
    if (ibv_query_port(context, (uint8_t)number, &attr) == 0 && attr.active_mtu)
        mtu = 128U << attr.active_mtu;
    ibv_close_device(context);
    return mtu;
}

/* The MTU is the one fact that sysfs lacks. */
static void read_mtus(struct port *list, size_t count)
{
    struct ibv_device **devices = count ? ibv_get_device_list(NULL) : NULL;

    for (struct ibv_device **device = devices; device && *device; device++)
        for (size_t i = 0; i < count; i++)
            if (strcmp(ibv_get_device_name(*device), list[i].device) == 0)
                list[i].mtu = query_mtu(*device, list[i].number);
    if (devices)
        ibv_free_device_list(devices);
}

int port_read(struct port *port, const char *device, unsigned number, unsigned parts)
{
    int error = read_from_sysfs(port, device, number, parts);

    if (!error && parts & PORT_MTU)
        read_mtus(port, 1);
    return error;
}

void port_free(struct port *port)
{
    free(port->gids);
    free(port->counters);
    *port = (struct port){0};
}

/* A port that is removed while we read is left out. */
static int add_port(struct ports *ports, const char *device, const char *number, unsigned parts)
{
    struct port *grown = reallocarray(ports->list, ports->count + 1, sizeof(*grown));

    if (!grown)
        return -ENOMEM;
    ports->list = grown;
    int error =
        read_from_sysfs(&grown[ports->count], device, (unsigned)strtoul(number, NULL, 10), parts);
    ports->count += !error;
    return error == -ENODEV ? 0 : error;
}

static int add_device(struct ports *ports, const char *device, unsigned parts)
{
    struct sysfs_listing numbers;
    int error = sysfs_list(&numbers, "class/infiniband/%s/ports", device);

    for (size_t i = 0; !error && i < numbers.count; i++)
        error = add_port(ports, device, numbers.entries[i]->d_name, parts);
    sysfs_listing_free(&numbers);
    return error;
}

int ports_read(struct ports *ports, unsigned parts)
{
    struct sysfs_listing devices;
    int error = sysfs_list(&devices, "class/infiniband");

    *ports = (struct ports){0};
    for (size_t i = 0; !error && i < devices.count; i++)
        error = add_device(ports, devices.entries[i]->d_name, parts);
    sysfs_listing_free(&devices);
    if (error)
        ports_free(ports);
    else if (parts & PORT_MTU)
        read_mtus(ports->list, ports->count);
    return error;
}

void ports_free(struct ports *ports)
{
    for (size_t i = 0; i < ports->count; i++)
        port_free(&ports->list[i]);
    free(ports->list);
    *ports = (struct ports){0};
}

const struct port *ports_find(const struct ports *ports, const char *device, unsigned number)
{
    for (size_t i = 0; i < ports->count; i++)
        if (ports->list[i].number == number && strcmp(ports->list[i].device, device) == 0)
            return &ports->list[i];
    return NULL;
}

const struct port_counter *port_same_counter(const struct port *port,
                                             const struct port_counter *counter)
{
    for (size_t i = 0; i < port->counter_count; i++)
        if (port->counters[i].source == counter->source &&
            strcmp(port->counters[i].name, counter->name) == 0)
            return &port->counters[i];
    return NULL;
}

bool port_sum_counters(const struct port *port, enum counter_source source, enum counter_role role,
                       uint64_t *sum)
{
    bool is_data = role == COUNTS_SENT_BYTES || role == COUNTS_RECEIVED_BYTES;
    bool found = false, saturated = false;
    uint64_t total = 0;

    for (size_t i = 0; i < port->counter_count; i++) {
        const struct port_counter *counter = &port->counters[i];

        if (counter->source != source || counter->meaning->role != role)
            continue;
        found = true;
        saturated |= counter->saturated;
        total += counter->value * (is_data && source == COUNTER_STANDARD ? DATA_WORD_BYTES : 1);
    }
    if (found)
        *sum = saturated ? COUNTER_UNKNOWN : total;
    return found;
}

bool port_is_active(const struct port *port)
{
    return strncmp(port->state, "ACTIVE", strlen("ACTIVE")) == 0; /* ACTIVE_DEFER too */
}

bool port_is_ethernet(const struct port *port)
{
    return strcmp(port->link_layer, "Ethernet") == 0;
}

double port_live_gbps(const struct port *port)
{
    return port_is_active(port) || strcmp(port->physical_state, "LinkUp") == 0 ? port->rate_gbps
                                                                               : 0;
}

/* Cables have four lanes up to EDR. From HDR on, at 50 Gb/s a lane, they can be split into two
 * links of two lanes, and from NDR on into links of one. On Ethernet the kernel makes the width up
 * from the speed, so it says nothing. */
bool port_lacks_lanes(const struct port *port)
{
    static const double narrow_link_gbps = 100; /* both 2X HDR and 1X NDR */

    return strcmp(port->link_layer, "InfiniBand") == 0 && port->width && port->width < 4 &&
           port->rate_gbps < narrow_link_gbps;
}
