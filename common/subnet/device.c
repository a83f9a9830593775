#include "common/subnet/device.h"

#include <errno.h>
#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"

static int explain_open_failure(const struct inventory *inventory, int result, int cause,
                                char error[INVENTORY_ERROR_TEXT])
{
    const char *remedy = "Run this as root, or get read and write access to /dev/infiniband/umad*";

    /* libibumad gives -EIO if the open itself fails, and others if sysfs lists no such device. */
    if (result != -EIO)
        cause = ENOENT;
    if (cause == ENOENT)
        remedy = "Load its module with modprobe ib_umad; a container also needs "
                 "/dev/infiniband/umad*";
    snprintf(error, INVENTORY_ERROR_TEXT, "cannot open the management device of %s:%u: %s. %s",
             inventory->device, inventory->device_port, strerror(cause), remedy);
    return -EACCES;
}

int mad_device_open(struct mad_device *device, const struct inventory *inventory, int class,
                    char error[INVENTORY_ERROR_TEXT])
{
    device->fd = umad_open_port(inventory->device, (int)inventory->device_port);
    if (device->fd < 0)
        return explain_open_failure(inventory, device->fd, errno, error);
    device->agent = umad_register(device->fd, class, 1, 0, NULL);
    if (device->agent >= 0)
        return 0;
    umad_close_port(device->fd);
    snprintf(error, INVENTORY_ERROR_TEXT,
             "%s:%u may not send management queries, as is usual for a virtual function. Run this "
             "on a host with a physical one, or choose another with --adapter",
             inventory->device, inventory->device_port);
    return -EACCES;
}

void mad_device_close(struct mad_device *device)
{
    umad_close_port(device->fd);
}

static int explain_absence(const struct subnet_access *access, char error[INVENTORY_ERROR_TEXT])
{
    char name[INVENTORY_DEVICE_TEXT], number[16] = "";

    if (access->port)
        snprintf(number, sizeof(number), ":%u", access->port);
    if (access->device)
        snprintf(error, INVENTORY_ERROR_TEXT,
                 "%s%s is not an InfiniBand port of this host; rds-info --devices lists them",
                 text_safe(name, sizeof(name), access->device, SIZE_MAX), number);
    else
        snprintf(error, INVENTORY_ERROR_TEXT,
                 "this host has no InfiniBand port, and the switches can be read only through one. "
                 "That needs the module ib_umad and access to the management device, "
                 "/dev/infiniband/umad*, which root has. RoCE has no such device");
    return -ENODEV;
}

int mad_device_choose(const struct subnet_access *access, struct inventory *inventory,
                      char error[INVENTORY_ERROR_TEXT])
{
    struct mad_device device;
    umad_port_t port = {0};

    if (umad_init() < 0 || umad_get_port(access->device, (int)access->port, &port) < 0)
        return explain_absence(access, error);
    bool is_infiniband = strcmp(port.link_layer, "Ethernet") != 0;
    bool is_up = !port.portnum || port.phys_state == PHYSICAL_LINK_UP;
    text_safe(inventory->device, sizeof(inventory->device), port.ca_name, sizeof(port.ca_name));
    inventory->device_port = (unsigned)port.portnum;
    umad_release_port(&port);
    if (!is_infiniband)
        return explain_absence(access, error);
    if (!is_up) {
        snprintf(error, INVENTORY_ERROR_TEXT,
                 "%s:%u has no link, so no switch can be reached. Check its cable, or choose "
                 "another port with --adapter",
                 inventory->device, inventory->device_port);
        return -ENETDOWN;
    }
    int result = mad_device_open(&device, inventory, IB_SMI_DIRECT_CLASS, error);
    if (!result)
        mad_device_close(&device);
    return result;
}
