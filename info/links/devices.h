/* --devices: each RDMA port. */
#pragma once

#include "common/fabric/ports.h"
#include "info/view/report.h"

#define PORT_TEXT 128

view_printer show_devices;

/* Writes text such as "ACTIVE (LinkUp), 100 Gb/s (4X EDR), MTU 4096", and returns it. */
const char *port_condition_text(const struct port *port, char text[PORT_TEXT]);
