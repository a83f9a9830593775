/* The management device of a local InfiniBand port. The calls return 0, or -errno with the cause
 * and the remedy in error. */
#pragma once

#include "common/subnet/subnet.h"

struct mad_device {
    int fd, agent;
};

/* Sets the inventory's device and device_port, and checks that this user can use them. */
int mad_device_choose(const struct subnet_access *access, struct inventory *inventory,
                      char error[INVENTORY_ERROR_TEXT]);
/* Opens the inventory's port for queries of one class. */
int mad_device_open(struct mad_device *device, const struct inventory *inventory, int class,
                    char error[INVENTORY_ERROR_TEXT]);
void mad_device_close(struct mad_device *device);
