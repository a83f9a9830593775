/* --devices: each RDMA port. */
#pragma once

#include "common/fabric/ports.h"

#define PORT_TEXT 128

/* "ACTIVE (LinkUp), 100 Gb/s (4X EDR), MTU 4096". Returns text. */
const char *port_condition_text(const struct port *port, char text[PORT_TEXT]);
