/* The verbs transport: RC queue pairs through rdma_cm. */
#pragma once

#include "rds/core/host.h"

transport_open_fn verbs_open;

/* The device, and optionally the port, that the user asked for. An empty name allows any. */
struct device_pin {
    char name[sizeof(((struct urds_path *)0)->device)];
    uint8_t port;
};

/* Neither of these calls the verbs library. */
int verbs_parse_pin(struct device_pin *pin, const char *text);
/* The index of the interface that has the address, or 0. */
unsigned verbs_find_interface(const struct urds_addr *addr, bool *is_infiniband);
