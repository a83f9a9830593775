/* The devices that a process starts with, their description in sysfs, and the check at exit. */
#include <arpa/inet.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/fake/model.h"

static pid_t first_process;

static void write_file(const char *folder, const char *name, const char *text)
{
    char path[PATH_MAX + NAME_MAX];

    snprintf(path, sizeof path, "%s/%s", folder, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
    FILE *file = fopen(path, "we");

    REQUIRE(file && fprintf(file, "%s\n", text) > 0 && fclose(file) == 0, "cannot write %s", path);
}

static void write_gid(const char *folder, const struct fake_place *place, int index)
{
    const union ibv_gid gid = fake_gid_at(place);
    bool infiniband = fake_profile_of(place->device)->infiniband;
    char name[32], text[INET6_ADDRSTRLEN];

    snprintf(name, sizeof name, "gids/%d", index);
    write_file(folder, name, inet_ntop(AF_INET6, &gid, text, sizeof text));
    snprintf(name, sizeof name, "gid_attrs/types/%d", index);
    write_file(folder, name, infiniband ? "IB/RoCE v1" : "RoCE v2");
    snprintf(name, sizeof name, "gid_attrs/ndevs/%d", index);
    if (!infiniband)
        write_file(folder, name, place->device->interface);
}

static void write_port(const char *device_folder, struct fake_device *device, int port)
{
    const struct fake_profile *profile = fake_profile_of(device);
    bool down = device->ports[port].down, is_efa = profile->node_type == IBV_NODE_UNSPECIFIED;
    char folder[PATH_MAX];

    snprintf(folder, sizeof folder, "%s/ports/%d", device_folder, port);
    write_file(folder, "state", down ? "1: DOWN" : "4: ACTIVE");
    write_file(folder, "phys_state", down ? "3: Disabled" : "5: LinkUp");
    write_file(folder, "rate", "100 Gb/sec (4X EDR)");
    write_file(folder, "link_layer",
               profile->infiniband ? "InfiniBand"
               : is_efa            ? "Unknown"
                                   : "Ethernet");
    write_file(folder, "lid", profile->infiniband ? "0x1" : "0x0");
    write_file(folder, "sm_lid", profile->infiniband ? "0x1" : "0x0");
    for (int index = 0; index < (profile->infiniband ? 1 : FAKE_GIDS) && !is_efa; index++)
        if (profile->infiniband || device->ports[port].gids[index].port_num)
            write_gid(folder, &(struct fake_place){device, port, index}, index);
}

void fake_write_sysfs(const char *sysfs)
{
    FAKE_LOCKED;
    struct fake_device *device;
    char folder[PATH_MAX / 2], name[64];

    cds_list_for_each_entry(device, &fake->devices, node) {
        enum ibv_node_type type = device->device.node_type;

        snprintf(folder, sizeof folder, "%s/class/infiniband/%s", sysfs, device->device.name);
        write_file(folder, "node_type",
                   type == IBV_NODE_CA     ? "1: CA"
                   : type == IBV_NODE_RNIC ? "4: RNIC"
                                           : "7: unspecified");
        snprintf(name, sizeof name, "device/net/%s/dev_port", device->interface);
        if (device->interface[0] && type != IBV_NODE_UNSPECIFIED)
            write_file(folder, name, "0");
        for (int port = 1; port <= device->settings.ports; port++)
            write_port(folder, device, port);
    }
}

/* Reads PROFILE/INTERFACE/ADDRESS,...[/1024] and names the device as its driver would. */
static void add_described_device(char *text, const char *name)
{
    const char *profile = strsep(&text, "/"), *interface = strsep(&text, "/");
    char *addresses = strsep(&text, "/");
    enum ibv_mtu mtu = text && strcmp(text, "1024") == 0 ? IBV_MTU_1024 : 0;
    struct fake_device *device = fake_add_device(&(struct fake_settings){
        .name = name, .profile = *profile ? profile : NULL, .interface = interface, .mtu = mtu});

    for (int index = 0; addresses && *addresses && index < FAKE_GIDS; index++) {
        const char *address = strsep(&addresses, ",");

        fake_set_gid(device, 1, index, address, IBV_GID_TYPE_ROCE_V2);
        if (strcmp(address, getenv("FAKE_LOSSY") ?: "") == 0)
            fake_drop_datagrams(device, 1, 3);
    }
}

static void add_devices(void)
{
    const char *given = getenv("FAKE_DEVICES"), *folder = getenv("FAKE_FABRIC");
    char text[1024], *rest = text;

    snprintf(text, sizeof text, "%s", given ?: "/lo/127.0.0.1,127.0.0.2,::1");
    while (rest && *rest)
        add_described_device(strsep(&rest, " "), given ? NULL : "fake0");
    if (folder) {
        snprintf(text, sizeof text, "%s/sys", folder);
        fake_write_sysfs(text);
    }
}

void fake_reset(void)
{
    fake_limit_locked_memory(0);
    fake_set_fork_status(IBV_FORK_UNNEEDED);

    FAKE_LOCKED;
    struct fake_device *device, *next;

    REQUIRE(fake->objects == 0, "%u objects or unacknowledged events leaked", fake->objects);
    cds_list_for_each_entry_safe(device, next, &fake->devices, node)
        fake_free_device(device);
}

__attribute__((constructor)) static void start(void)
{
    first_process = getpid();
    fake_limit_locked_memory(strtoull(getenv("FAKE_MEMLOCK") ?: "0", NULL, 10));
    fake_attach(getenv("FAKE_FABRIC"), add_devices);
}

/* Objects of a shared fabric may belong to processes that are still running. */
__attribute__((destructor)) static void finish(void)
{
    fflush(stdout);
    if (getpid() == first_process && !fake_self())
        fake_reset();
}
