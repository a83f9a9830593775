#include "common/fabric/ports.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"

/* The error counters of InfiniBand's PortCounters attribute, which stick at their maximum.
 * The widths are those of PORT_PMA_ATTR in Linux's drivers/infiniband/core/sysfs.c. */
static const struct {
    const char *name;
    unsigned bits;
} standard_errors[] = {
    {"symbol_error", 16},
    {"link_error_recovery", 8},
    {"link_downed", 8},
    {"port_rcv_errors", 16},
    {"port_rcv_remote_physical_errors", 16},
    {"port_rcv_switch_relay_errors", 16},
    {"port_xmit_discards", 16},
    {"port_xmit_constraint_errors", 8},
    {"port_rcv_constraint_errors", 8},
    {"local_link_integrity_errors", 4},
    {"excessive_buffer_overrun_errors", 4},
    {"VL15_dropped", 16},
    {NULL, 0},
};

/* Each driver names its own counters, so they are told apart by the words in their names. */
static const char *const congestion_words[] = {"cnp", "ecn", "pause", "xmit_wait", NULL};
static const char *const error_words[] = {"err",     "timeout", "duplicate", "out_of_", "nak",
                                          "retrans", "discard", "drop",      "downed",  NULL};

/* The names in a directory, in natural order. */
struct listing {
    struct dirent **entries;
    size_t count;
};

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* A directory that is absent, or that goes with its device as we read, is empty. */
static int listing_read(int folder, const char *path, struct listing *listing)
{
    *listing = (struct listing){0};
    int count = scandirat(folder, path, &listing->entries, is_visible, versionsort);

    if (count < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ENODEV ? 0 : -errno;
    listing->count = (size_t)count;
    return 0;
}

static void listing_free(struct listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->entries[i]);
    free(listing->entries);
}

/* The first line of folder/prefix+name, or empty text. Returns text. */
static const char *read_line(int folder, const char *prefix, const char *name, char *text,
                             size_t room)
{
    char path[PATH_MAX], raw[128] = "";

    snprintf(path, sizeof(path), "%s%s", prefix, name);
    int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        if (read(fd, raw, sizeof(raw) - 1) < 0)
            raw[0] = '\0';
        close(fd);
    }
    return text_safe(text, room, raw, strcspn(raw, "\n"));
}

/* "4: ACTIVE" gives "ACTIVE". */
static void read_state(int folder, const char *name, char *text, size_t room)
{
    char line[64];
    const char *words = strstr(read_line(folder, "", name, line, sizeof(line)), ": ");

    text_safe(text, room, words ? words + 2 : line, sizeof(line));
}

/* "100 Gb/sec (4X EDR)" */
static void read_rate(int folder, struct port *port)
{
    char line[64], *rest;
    const char *lanes = strchr(read_line(folder, "", "rate", line, sizeof(line)), '(');

    port->rate_gbps = strtod(line, NULL);
    if (!lanes)
        return;
    port->width = (unsigned)strtoul(lanes + 1, &rest, 10);
    rest += strspn(rest, "X ");
    text_safe(port->speed, sizeof(port->speed), rest, strcspn(rest, ")"));
}

static bool has_word(const char *name, const char *const *words)
{
    for (; *words; words++)
        if (strcasestr(name, *words))
            return true;
    return false;
}

static void classify(struct port_counter *counter)
{
    for (size_t i = 0; !counter->from_driver && standard_errors[i].name; i++) {
        if (strcmp(counter->name, standard_errors[i].name) == 0) {
            counter->kind = PORT_COUNTER_ERROR;
            counter->saturated = counter->value == (1U << standard_errors[i].bits) - 1;
            return;
        }
    }
    counter->saturated = counter->value == UINT32_MAX || counter->value == UINT64_MAX;
    if (has_word(counter->name, congestion_words))
        counter->kind = PORT_COUNTER_CONGESTION;
    else if (has_word(counter->name, error_words))
        counter->kind = PORT_COUNTER_ERROR;
}

static int read_counters(int folder, struct port *port, bool from_driver)
{
    const char *prefix = from_driver ? "hw_counters/" : "counters/";
    struct listing names;
    int error = listing_read(folder, prefix, &names);
    struct port_counter *grown =
        reallocarray(port->counters, port->counter_count + names.count + 1, sizeof(*grown));

    if (grown)
        port->counters = grown;
    for (size_t i = 0; grown && i < names.count; i++) {
        const char *name = names.entries[i]->d_name;
        struct port_counter counter = {.from_driver = from_driver};
        char line[32];

        /* lifespan is a setting. A counter that the device lacks reads "N/A (no PMA)". */
        if (strcmp(name, "lifespan") == 0 ||
            !isdigit((unsigned char)*read_line(folder, prefix, name, line, sizeof(line))))
            continue;
        text_safe(counter.name, sizeof(counter.name), name, NAME_MAX);
        counter.value = strtoull(line, NULL, 10);
        classify(&counter);
        port->counters[port->counter_count++] = counter;
    }
    listing_free(&names);
    return grown ? error : -ENOMEM;
}

static bool read_gid(int folder, const struct port *port, const char *index, struct port_gid *gid)
{
    static const uint8_t no_guid[8];
    char line[64];

    if (inet_pton(AF_INET6, read_line(folder, "gids/", index, line, sizeof(line)), &gid->gid) !=
            1 ||
        memcmp(&gid->gid.s6_addr[8], no_guid, sizeof(no_guid)) == 0)
        return false;
    gid->index = (unsigned)strtoul(index, NULL, 10);
    read_line(folder, "gid_attrs/ndevs/", index, gid->interface, sizeof(gid->interface));
    read_line(folder, "gid_attrs/types/", index, gid->type, sizeof(gid->type));
    if (strcmp(gid->type, "IB/RoCE v1") == 0)
        snprintf(gid->type, sizeof(gid->type), "%s", port_is_ethernet(port) ? "RoCE v1" : "IB");
    return true;
}

static int read_gids(int folder, struct port *port)
{
    struct listing indexes;
    int error = listing_read(folder, "gids", &indexes);

    port->gids = calloc(indexes.count + 1, sizeof(*port->gids));
    for (size_t i = 0; port->gids && i < indexes.count; i++)
        if (read_gid(folder, port, indexes.entries[i]->d_name, &port->gids[port->gid_count]))
            port->gid_count++;
    listing_free(&indexes);
    return port->gids ? error : -ENOMEM;
}

/* RoCE names its interface in the GID table. IPoIB's hangs off the same parent as the device. */
static int find_interface(int folder, struct port *port)
{
    static const char prefix[] = "../../device/net/";
    struct listing names;

    for (size_t i = 0; i < port->gid_count && !port->interface[0]; i++)
        memcpy(port->interface, port->gids[i].interface, sizeof(port->interface));
    int error = listing_read(folder, prefix, &names);
    for (size_t i = 0; i < names.count && !port->interface[0]; i++) {
        char file[NAME_MAX + 16], line[16];

        snprintf(file, sizeof(file), "%s/dev_port", names.entries[i]->d_name);
        if (strtoul(read_line(folder, prefix, file, line, sizeof(line)), NULL, 10) + 1 ==
            port->number)
            text_safe(port->interface, sizeof(port->interface), names.entries[i]->d_name, NAME_MAX);
    }
    listing_free(&names);
    return error;
}

/* The one fact that sysfs lacks. */
static unsigned query_mtu(const struct port *port)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    unsigned mtu = 0;

    for (size_t i = 0; devices && devices[i]; i++) {
        bool wanted = strcmp(ibv_get_device_name(devices[i]), port->device) == 0;
        struct ibv_context *context = wanted ? ibv_open_device(devices[i]) : NULL;
        struct ibv_port_attr attr;

        if (!context)
            continue;
        if (ibv_query_port(context, (uint8_t)port->number, &attr) == 0 && attr.active_mtu)
            mtu = 128U << attr.active_mtu;
        ibv_close_device(context);
    }
    if (devices)
        ibv_free_device_list(devices);
    return mtu;
}

static int read_port(int folder, struct port *port)
{
    char line[16];

    read_state(folder, "state", port->state, sizeof(port->state));
    read_state(folder, "phys_state", port->physical_state, sizeof(port->physical_state));
    read_line(folder, "", "link_layer", port->link_layer, sizeof(port->link_layer));
    read_line(folder, "../../", "fw_ver", port->firmware, sizeof(port->firmware));
    read_rate(folder, port);
    port->lid = (unsigned)strtoul(read_line(folder, "", "lid", line, sizeof(line)), NULL, 16);
    port->mtu = query_mtu(port);
    return read_gids(folder, port)
               ?: find_interface(folder, port)
               ?: read_counters(folder, port, false) ?: read_counters(folder, port, true);
}

static int add_port(struct ports *ports, const char *ports_path, const char *device,
                    const char *number)
{
    struct port *grown = reallocarray(ports->list, ports->count + 1, sizeof(*grown));
    char path[PATH_MAX + NAME_MAX + 1];

    if (!grown)
        return -ENOMEM;
    ports->list = grown;
    snprintf(path, sizeof(path), "%s/%s", ports_path, number);
    int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return errno == ENOENT ? 0 : -errno;
    struct port *port = &ports->list[ports->count++];
    *port = (struct port){.number = (unsigned)strtoul(number, NULL, 10)};
    text_safe(port->device, sizeof(port->device), device, NAME_MAX);
    int error = read_port(folder, port);
    close(folder);
    return error;
}

static int add_device(struct ports *ports, const char *devices_path, const char *device)
{
    char path[PATH_MAX];
    struct listing numbers;

    snprintf(path, sizeof(path), "%s/%s/ports", devices_path, device);
    int error = listing_read(AT_FDCWD, path, &numbers);
    for (size_t i = 0; !error && i < numbers.count; i++)
        error = add_port(ports, path, device, numbers.entries[i]->d_name);
    listing_free(&numbers);
    return error;
}

const char *ports_sysfs(void)
{
    return secure_getenv("SYSFS_PATH") ?: "/sys";
}

int ports_read(struct ports *ports)
{
    char path[PATH_MAX / 2];
    struct listing devices;

    *ports = (struct ports){0};
    snprintf(path, sizeof(path), "%s/class/infiniband", ports_sysfs());
    int error = listing_read(AT_FDCWD, path, &devices);
    for (size_t i = 0; !error && i < devices.count; i++)
        error = add_device(ports, path, devices.entries[i]->d_name);
    listing_free(&devices);
    if (error)
        ports_free(ports);
    return error;
}

void ports_free(struct ports *ports)
{
    for (size_t i = 0; i < ports->count; i++) {
        free(ports->list[i].gids);
        free(ports->list[i].counters);
    }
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
        if (port->counters[i].from_driver == counter->from_driver &&
            strcmp(port->counters[i].name, counter->name) == 0)
            return &port->counters[i];
    return NULL;
}

bool port_is_active(const struct port *port)
{
    return strncmp(port->state, "ACTIVE", strlen("ACTIVE")) == 0; /* ACTIVE_DEFER too */
}

bool port_is_ethernet(const struct port *port)
{
    return strcmp(port->link_layer, "Ethernet") == 0;
}

bool port_interface_number(const struct port *port, const char *file, uint64_t *value)
{
    char folder[PATH_MAX / 2], line[32];

    snprintf(folder, sizeof(folder), "%s/class/net/%s/", ports_sysfs(), port->interface);
    *value = strtoull(read_line(AT_FDCWD, folder, file, line, sizeof(line)), NULL, 10);
    return port->interface[0] && isdigit((unsigned char)line[0]);
}
