/* Questions to libibverbs about this host's devices, and about the port that an id is bound to. */
#pragma once

#include "rds/base/device_pin.h"
#include "rds/rdma/errors.h"

static inline const char *context_name(const struct ibv_context *context)
{
    return context->device->name;
}

static inline bool ids_share_port(const struct rdma_cm_id *a, const struct rdma_cm_id *b)
{
    return a->verbs == b->verbs && a->port_num == b->port_num;
}

/* Whether the kernel supports RDMA but has no device yet. */
bool host_awaits_first_device(void);
/* Fails through explain(), listing the devices that the host does have. */
int host_check_pinned_device(const struct device_pin *pin);
/* Explains why rdma_cm finds no device for a local address, and returns -ENODEV. */
int explain_no_device(struct cause *cause, const struct urds_addr *local);
/* Fails with -ENODEV unless the device is InfiniBand or RoCE. */
int device_check_supported(const struct ibv_device *device, struct cause *cause);

/* All zeros if the port cannot be queried. On some adapters each query is a firmware command. */
struct ibv_port_attr id_query_port(const struct rdma_cm_id *id);
/* The rate of the port, or 0 if it is not active. Lanes above 100 Gb/s count as 100. */
uint32_t id_port_gbps(const struct rdma_cm_id *id);
/* Fails with -ENETDOWN if the id's port is known not to be active. */
int id_check_port(const struct rdma_cm_id *id, struct cause *cause);
/* Fills in the device, port, GIDs and MTU. mtu is an enum ibv_mtu, or 0 for that of the port. */
void id_describe(const struct rdma_cm_id *id, uint8_t mtu, struct urds_path *path);
